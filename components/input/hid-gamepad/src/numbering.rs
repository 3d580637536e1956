//! The numbers that a mapping line for Linux gives a pad's buttons, axes and hats.
//!
//! Linux gives each usage an event code, and SDL counts the codes that the pad has, from the lowest.

use std::collections::BTreeMap;

use usbstack_pad_mappings::Input;

use crate::descriptor::{Descriptor, Usage};
use crate::element::{self, Element};
use crate::usage::*;
use crate::wire::Reading;

// Linux's event codes.
const BTN_JOYSTICK: u32 = 0x120;
const BTN_GAMEPAD: u32 = 0x130;
const BTN_SELECT: u32 = 0x13a;
const BTN_START: u32 = 0x13b;
/// Where the buttons after the first 16 go.
const BTN_TRIGGER_HAPPY: u32 = 0x2c0;
const ABS_COUNT: u32 = 0x40;
const MAX_HATS: usize = 4;

/// In the order of a hat's directions.
const DPAD: [Usage; 4] = [DPAD_UP, DPAD_RIGHT, DPAD_DOWN, DPAD_LEFT];

/// What becomes of an axis that is declared again. Lines were written under both rules.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    /// It is the same axis, as in today's Linux.
    Merge,
    /// It takes the next free code, as in older kernels.
    MoveUp,
}

/// Each input has an element for each report that it is in.
pub struct Numbering {
    buttons: Vec<Vec<Element>>,
    axes: Vec<Vec<Element>>,
    hats: Vec<Vec<Element>>,
}

fn key_code(usage: Usage, is_game_pad: bool) -> Option<u32> {
    match usage {
        START => Some(BTN_START),
        SELECT => Some(BTN_SELECT),
        _ if BUTTONS.contains(&usage) => Some(match usage - BUTTONS.start() {
            index @ 0..16 => index + if is_game_pad { BTN_GAMEPAD } else { BTN_JOYSTICK },
            index => index - 16 + BTN_TRIGGER_HAPPY,
        }),
        _ => OTHER_KEYS.into_iter().find_map(|(known, code)| (known == usage).then_some(code)),
    }
}

fn axis_code(usage: Usage) -> Option<u32> {
    match usage {
        X..=WHEEL => Some(usage - X),
        _ => (6..).zip([THROTTLE, RUDDER, STEERING, ACCELERATOR, BRAKE]).find_map(|it| (it.1 == usage).then_some(it.0)),
    }
}

impl Numbering {
    pub fn new(descriptor: &Descriptor, repeats: Repeats) -> Self {
        let (distinct, is_game_pad) = (element::distinct(&descriptor.fields), element::is_game_pad(descriptor));
        let with =
            |is_it: &dyn Fn(Usage) -> bool| Vec::from_iter(distinct.iter().copied().filter(|it| is_it(it.usage)));
        let (mut buttons, mut axes, mut hats) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for (usage, element) in element::declared(&descriptor.fields) {
            if let Some(code) = key_code(usage, is_game_pad) {
                // SDL counts a keyboard's keys last.
                let entry = buttons.entry((code < BTN_JOYSTICK, code));
                entry.or_insert_with(|| with(&|other| key_code(other, is_game_pad) == Some(code)));
            } else if let Some(code) = axis_code(usage) {
                if repeats == Repeats::Merge {
                    axes.entry(code).or_insert_with(|| with(&|other| other == usage));
                } else if let Some(free) = (code..ABS_COUNT).find(|code| !axes.contains_key(code)) {
                    axes.insert(free, Vec::from_iter(element));
                }
            } else if usage == HAT_SWITCH && hats.len() < MAX_HATS {
                let is_first = |element| hats.is_empty() && distinct.contains(&element);
                match element {
                    Some(element) if is_first(element) => hats.push(with(&|other| other == HAT_SWITCH)),
                    Some(element) if !distinct.contains(&element) => hats.push(vec![element]),
                    _ => {}
                }
            }
        }
        // Linux makes a hat of the four D-pad usages.
        let dpad = with(&|usage| DPAD.contains(&usage));
        match hats.first_mut() {
            Some(first) => first.extend(dpad),
            None if !dpad.is_empty() => hats.push(dpad),
            None => {}
        }
        Self { buttons: buttons.into_values().collect(), axes: axes.into_values().collect(), hats }
    }

    /// Where an input is, and how each place is read. Empty if the pad has no such input.
    pub fn sources(&self, input: Input) -> Vec<(Element, Reading)> {
        let (all, number) = match input {
            Input::Button(number) => (&self.buttons, number),
            Input::Hat { number, .. } => (&self.hats, number),
            Input::Axis { number, .. } => (&self.axes, number),
        };
        let reading = |element: &Element| match input {
            Input::Button(_) => Some(Reading::Switch),
            Input::Hat { directions, .. } => match DPAD.iter().position(|usage| *usage == element.usage) {
                Some(bit) => (directions >> bit & 1 == 1).then_some(Reading::Switch),
                None => Some(Reading::Hat(directions)),
            },
            Input::Axis { half, inverted, .. } => Some(Reading::Axis { half, inverted }),
        };
        let elements = all.get(usize::from(number)).into_iter().flatten();
        elements.filter_map(|element| Some((*element, reading(element)?))).collect()
    }

    /// Each button, each direction of each hat, and each whole axis.
    pub fn inputs(&self) -> impl Iterator<Item = Input> {
        let numbers = |all: &[_]| 0..all.len() as u16;
        let hats =
            numbers(&self.hats).flat_map(|number| [1, 2, 4, 8].map(|directions| Input::Hat { number, directions }));
        let axes = numbers(&self.axes).map(|number| Input::Axis { number, half: None, inverted: false });
        numbers(&self.buttons).map(Input::Button).chain(hats).chain(axes)
    }
}
