//! What the person is asked for, and the bindings that the answers make.

use usbstack_input::Result;
use usbstack_pad_mappings::Control::{self, *};
use usbstack_pad_mappings::{Binding, Half, Input};

use crate::gesture::{Gesture, Values, Watcher};

/// After the south button.
const BUTTONS: [(Control, &str); 17] = [
    (B, "the east face button"),
    (X, "the west face button"),
    (Y, "the north face button"),
    (LeftShoulder, "the left shoulder button"),
    (RightShoulder, "the right shoulder button"),
    (LeftTrigger, "the left trigger"),
    (RightTrigger, "the right trigger"),
    (Back, "back, or select"),
    (Start, "start"),
    (Guide, "guide, or home"),
    (LeftStick, "the left stick in"),
    (RightStick, "the right stick in"),
    (DpadUp, "up on the d-pad"),
    (DpadDown, "down on the d-pad"),
    (DpadLeft, "left on the d-pad"),
    (DpadRight, "right on the d-pad"),
    (Misc1, "one further button, such as share or mute"),
];

/// Each axis, its stick, and its positive and negative direction.
const STICKS: [(Control, &str, [&str; 2]); 4] = [
    (LeftX, "left", ["right", "left"]),
    (LeftY, "left", ["down", "up"]),
    (RightX, "right", ["right", "left"]),
    (RightY, "right", ["down", "up"]),
];

struct Interview<'a, R, S> {
    watcher: &'a mut Watcher<R>,
    say: S,
    /// The south button, which skips a question.
    skip: Input,
    bindings: Vec<Binding>,
}

pub fn ask_all(
    watcher: &mut Watcher<impl FnMut() -> Result<Values>>,
    mut say: impl FnMut(&str),
) -> Result<Vec<Binding>> {
    say("press the south face button; from then on, it skips a control that the pad lacks");
    let skip = watcher.first_button()?;
    let mut interview =
        Interview { watcher, say, skip, bindings: vec![Binding { control: A, half: None, input: skip }] };
    for (control, name) in BUTTONS {
        if let Some(gesture) = interview.ask(&format!("press {name}"), control.is_trigger())? {
            interview.bindings.push(Binding { control, half: None, input: gesture.crossed() });
        }
    }
    for (control, stick, directions) in STICKS {
        for (half, direction) in [Half::Positive, Half::Negative].into_iter().zip(directions) {
            let Some(gesture) = interview.ask(&format!("push the {stick} stick {direction}"), true)? else { break };
            // Only a stick that is made of switches needs the second question.
            if half == Half::Positive && gesture.is_centred_axis() {
                interview.bindings.push(Binding { control, half: None, input: gesture.whole() });
                break;
            }
            interview.bindings.push(Binding { control, half: Some(half), input: gesture.crossed() });
        }
    }
    Ok(interview.bindings)
}

/// Whether two inputs share any part of a button, a hat or an axis.
fn overlap(one: Input, other: Input) -> bool {
    match (one, other) {
        (Input::Axis { number, half, .. }, Input::Axis { number: other, half: other_half, .. }) => {
            number == other && half.zip(other_half).is_none_or(|(half, other_half)| half == other_half)
        }
        _ => one == other,
    }
}

impl<R: FnMut() -> Result<Values>, S: FnMut(&str)> Interview<'_, R, S> {
    /// `None` if the person skips it.
    fn ask(&mut self, question: &str, prefers_axis: bool) -> Result<Option<Gesture>> {
        (self.say)(question);
        loop {
            let gesture = self.watcher.gesture(self.skip, prefers_axis)?;
            match self.bindings.iter().find(|binding| overlap(binding.input, gesture.crossed())) {
                _ if gesture.input == self.skip => {
                    (self.say)("skipped");
                    return Ok(None);
                }
                Some(taken) => (self.say)(&format!("that is {taken} already; {question}, or the south button to skip")),
                None => return Ok(Some(gesture)),
            }
        }
    }
}
