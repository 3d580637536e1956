//! Decides which control each usage is, for a pad in our table or one that nothing covers.

use usbstack_input::Buttons;

use crate::control::{Control, DPAD};
use crate::descriptor::{Descriptor, Field, Usage};
use crate::element::{self, Element};
use crate::known::{self, Model, NUMBERED};
use crate::usage::*;
use crate::wire::{Reading, Wire};

/// With no `model`, the buttons are a guess.
pub fn wires(model: Option<Model>, descriptor: &Descriptor) -> Vec<Wire> {
    let elements = element::distinct(&descriptor.fields);
    let layout = Layout::new(model.unwrap_or_else(|| guess(descriptor, &elements)), &descriptor.fields);
    let mut wires = Vec::new();
    for element in elements {
        let mut connect = |reading, control| wires.push(Wire { element, reading, control, half: None });
        match layout.control(element.usage) {
            Some(Control::Hat) => {
                (0..).zip(DPAD).for_each(|(bit, to)| connect(Reading::Hat(1 << bit), Control::Button(to)))
            }
            Some(control) if control.is_button() => connect(Reading::Switch, control),
            Some(control) => connect(Reading::WHOLE_AXIS, control),
            None => {}
        }
    }
    wires
}

/// Linux names a Game Pad's buttons 3 and 6 C and Z. A pad that leaves out just those was made for its numbering.
fn guess(descriptor: &Descriptor, elements: &[Element]) -> Model {
    let has = |number| elements.iter().any(|element| element.usage == BUTTON_PAGE + number);
    if element::is_game_pad(descriptor) && has(4) && !has(3) && !has(6) { known::LINUX } else { known::UNKNOWN }
}

struct Layout {
    model: Model,
    right_stick: [Usage; 2],
    triggers: Option<[Usage; 2]>,
}

impl Layout {
    /// Pads use Z and Rz for the right stick and Rx and Ry for the triggers, or the other way round.
    /// Either way the stick's pair is complete first.
    fn new(model: Model, fields: &[Field]) -> Self {
        let axes = element::declared(fields).filter_map(|(usage, element)| element.map(|_| usage));
        let axes: Vec<Usage> = axes.filter(|usage| has_range(*usage)).collect();
        let position = |wanted| axes.iter().position(|usage| *usage == wanted);
        let complete_at = |[first, second]: [Usage; 2]| Some(position(first)?.max(position(second)?));
        let mut pairs = [[Z, RZ], [RX, RY]];
        pairs.sort_by_key(|pair| complete_at(*pair).unwrap_or(usize::MAX));
        let [right_stick, other] = pairs;
        let pedals = position(BRAKE).or(position(ACCELERATOR)).map(|_| [BRAKE, ACCELERATOR]);
        // One axis alone is a throttle, or both triggers added up.
        Self { model, right_stick, triggers: pedals.or(complete_at(other).map(|_| other)) }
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
