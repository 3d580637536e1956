//! Decides which control of the standard layout each usage is.

use std::ops::RangeInclusive;

use usbstack_input::Buttons;

use crate::control::Control;
use crate::descriptor::{Field, Usage};
use crate::known::{Model, NUMBERED};
use crate::usage::*;

/// Every usage that can be a control lies in one of these. They bound the work that a range of usages can ask for.
const WANTED: [RangeInclusive<Usage>; 5] =
    [X..=SELECT, DPAD_UP..=DPAD_LEFT, ACCELERATOR..=BRAKE, BUTTON_PAGE + 1..=BUTTON_PAGE + 64, AC_HOME..=AC_BACK];

/// The field's usages that can be controls, each with its element or, in an array, its index.
fn usages(field: &Field) -> impl Iterator<Item = (u32, Usage)> {
    let limit = if field.array { u32::MAX } else { field.count };
    let all = WANTED.into_iter().flat_map(|wanted| field.usages_in(wanted));
    all.filter(move |(position, _)| *position < limit.into()).map(|(position, usage)| (position as u32, usage))
}

pub struct Layout<'a> {
    model: &'a Model,
    right_stick: [Usage; 2],
    triggers: Option<[Usage; 2]>,
}

impl<'a> Layout<'a> {
    /// Pads use Z and Rz for the right stick and Rx and Ry for the triggers, or the other way round.
    /// Either way the stick's pair is complete first.
    pub fn new(model: &'a Model, fields: &[Field]) -> Self {
        let axes: Vec<Usage> = fields.iter().filter(|field| !field.array).flat_map(usages).map(|it| it.1).collect();
        let position = |wanted| axes.iter().position(|usage| *usage == wanted);
        let complete_at = |[first, second]: [Usage; 2]| Some(position(first)?.max(position(second)?));
        let mut pairs = [[Z, RZ], [RX, RY]];
        pairs.sort_by_key(|pair| complete_at(*pair).unwrap_or(usize::MAX));
        let [right_stick, other] = pairs;
        let pedals = position(BRAKE).or(position(ACCELERATOR)).map(|_| [BRAKE, ACCELERATOR]);
        // One axis alone is a throttle, or both triggers added up.
        Self { model, right_stick, triggers: pedals.or(complete_at(other).map(|_| other)) }
    }

    /// The field's controls, each with its element or, in an array, its index.
    pub fn controls(&self, field: &Field) -> impl Iterator<Item = (u32, Control)> {
        let all = usages(field).filter_map(|(position, usage)| Some((position, self.control(usage)?)));
        all.filter(|(_, control)| control.is_button() || !field.array)
    }

    fn control(&self, usage: Usage) -> Option<Control> {
        Some(match usage {
            X => Control::LeftX,
            Y => Control::LeftY,
            _ if usage == self.right_stick[0] => Control::RightX,
            _ if usage == self.right_stick[1] => Control::RightY,
            _ if self.triggers.is_some_and(|[left, _]| usage == left) => Control::LeftTrigger,
            _ if self.triggers.is_some_and(|[_, right]| usage == right) => Control::RightTrigger,
            HAT_SWITCH => Control::Hat,
            DPAD_UP => Control::Button(Buttons::DPAD_UP),
            DPAD_DOWN => Control::Button(Buttons::DPAD_DOWN),
            DPAD_LEFT => Control::Button(Buttons::DPAD_LEFT),
            DPAD_RIGHT => Control::Button(Buttons::DPAD_RIGHT),
            START => Control::Button(Buttons::START),
            SELECT | AC_BACK => Control::Button(Buttons::BACK),
            AC_HOME => Control::Button(Buttons::GUIDE),
            _ => return self.button(usage.checked_sub(BUTTON_PAGE)?.try_into().ok()?),
        })
    }

    fn button(&self, number: u8) -> Option<Control> {
        match self.model.buttons.iter().position(|known| *known == number) {
            Some(place) => Some(Control::Button(NUMBERED[place])),
            None => {
                number.checked_sub(self.model.first_extra).map(u32::from).filter(|bit| *bit < 32).map(Control::Extra)
            }
        }
    }
}
