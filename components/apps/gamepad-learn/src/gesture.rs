//! Tells which input a person has moved and let go.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use usbstack_input::Result;
use usbstack_pad_mappings::{Half, Input};

/// Half the way from an axis's centre to its end.
const MOVED: i32 = 16_384;
/// Nearer to where it rests than this, an input has been let go.
const LET_GO: i32 = MOVED / 2;

/// Inputs, as a [`Joystick`](usbstack_hid_gamepad::Joystick) gives them.
pub type Values = BTreeMap<Input, i32>;

#[derive(Clone, Copy)]
pub struct Gesture {
    pub input: Input,
    rest: i32,
    /// The furthest that it went from there.
    travel: i32,
}

impl Gesture {
    pub fn is_axis(self) -> bool {
        matches!(self.input, Input::Axis { .. })
    }

    /// Whether it is an axis that rests in the middle, and so has another side.
    pub fn is_centred_axis(self) -> bool {
        self.is_axis() && self.rest.abs() < MOVED
    }

    /// All of the input, turned so that this gesture is its positive end.
    pub fn whole(self) -> Input {
        match self.input {
            Input::Axis { number, .. } => Input::Axis { number, half: None, inverted: self.travel < 0 },
            other => other,
        }
    }

    /// The part of the input that this gesture crossed.
    pub fn crossed(self) -> Input {
        match self.input {
            Input::Axis { number, .. } if self.is_centred_axis() => {
                let half = if self.travel < 0 { Half::Negative } else { Half::Positive };
                Input::Axis { number, half: Some(half), inverted: false }
            }
            _ => self.whole(),
        }
    }
}

pub struct Watcher<R> {
    /// Gives the inputs of the next report.
    read: R,
    now: Values,
    rest: Values,
}

impl<R: FnMut() -> Result<Values>> Watcher<R> {
    pub fn new(read: R) -> Self {
        Self { read, now: Values::new(), rest: Values::new() }
    }

    /// Waits until a button is let go. Many pads report only changes, so only then is it known where all else rests.
    pub fn first_button(&mut self) -> Result<Input> {
        loop {
            let report = (self.read)()?;
            let was_down = |input| matches!(input, Input::Button(_)) && self.now.get(&input).is_some_and(|it| *it != 0);
            let released = report.iter().find(|(input, value)| **value == 0 && was_down(**input)).map(|it| *it.0);
            self.now.extend(report);
            if let Some(button) = released {
                self.rest.clone_from(&self.now);
                return Ok(button);
            }
        }
    }

    /// Waits until an input is moved and let go. Several can move at once, such as a trigger's axis and its switch,
    /// and `prefers_axis` says which kind counts then. `foremost` counts before all.
    pub fn gesture(&mut self, foremost: Input, prefers_axis: bool) -> Result<Gesture> {
        let is_away = |input: &Input| (self.now[input] - self.rest[input]).abs() >= LET_GO;
        // What the last gesture left on its way back is no part of this one.
        let mut returning: BTreeSet<_> = self.now.keys().copied().filter(is_away).collect();
        let mut moved = BTreeMap::<_, Gesture>::new();
        loop {
            for (input, value) in (self.read)()? {
                self.now.insert(input, value);
                // One that is in a report of its own is first seen now.
                let rest =
                    *self.rest.entry(input).or_insert(if matches!(input, Input::Axis { .. }) { value } else { 0 });
                let gesture = Gesture { input, rest, travel: value - rest };
                let furthest = moved.get(&input).map_or(MOVED, |gesture| gesture.travel.abs());
                if gesture.travel.abs() < LET_GO {
                    returning.remove(&input);
                } else if gesture.travel.abs() > furthest && !returning.contains(&input) {
                    moved.insert(input, gesture);
                }
            }
            let rank = |it: &&Gesture| (it.input != foremost, it.is_axis() != prefers_axis, Reverse(it.travel.abs()));
            let chosen = moved.values().min_by_key(rank);
            if let Some(gesture) = chosen.filter(|it| (self.now[&it.input] - it.rest).abs() < LET_GO) {
                return Ok(*gesture);
            }
        }
    }
}
