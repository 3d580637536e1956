//! Turns reports into states. All that depends only on the descriptor is worked out once.

use std::collections::BTreeMap;

use usbstack_input::{Buttons, ErrorKind, Result, State};

use crate::control::Control;
use crate::descriptor::{Descriptor, Field};
use crate::layout::Layout;
use crate::{known, usage};

/// The state of one pad, kept up from its reports.
pub struct Decoder {
    descriptor: Descriptor,
    /// By report id.
    bindings: BTreeMap<u8, Bindings>,
    /// The trigger buttons that the pad has no switch for.
    without_switch: Buttons,
    /// The trigger buttons that have no axis behind them.
    without_axis: Buttons,
    state: State,
}

#[derive(Default)]
struct Bindings {
    switches: Vec<Switch>,
    others: Vec<Binding>,
}

/// A button that is one bit, as most controls are.
struct Switch {
    bit: u32,
    button: Buttons,
    extra_button: u32,
}

struct Binding {
    control: Control,
    /// An index into the descriptor's fields.
    field: usize,
    /// The element, or in an array the index that names the control.
    position: u32,
}

impl Decoder {
    /// `unrecognized` unless the descriptor has a Joystick or Game Pad application with some control.
    pub fn new(descriptor: &[u8], vendor: u16, product: u16) -> Result<Self> {
        let id = format!("{vendor:04x}:{product:04x}");
        let parsed = Descriptor::parse(descriptor);
        let mut descriptor = parsed.map_err(|fault| ErrorKind::Malformed.because(format!("{id} has a {fault}")))?;
        let not_a_pad = |why: &str| ErrorKind::Unrecognized.because(format!("{id} is not a gamepad: {why}"));

        // An adapter for two players has an application for each. Taking both would mix them.
        let is_pad = |application: &_| matches!(*application, usage::JOYSTICK | usage::GAME_PAD);
        let Some(application) = descriptor.applications.iter().position(is_pad) else {
            return Err(match descriptor.applications.first() {
                Some(&other) => not_a_pad(&format!("it is {}", usage::describe(other))),
                None => not_a_pad("its report descriptor has no application collection"),
            });
        };
        let numbered = descriptor.numbered;
        // Where reports have ids, a field from before the first id is in no report.
        let ours = |field: &Field| field.application == application && numbered == (field.report_id != 0);
        descriptor.fields.retain(|field| ours(field) && !field.relative);

        let bindings = bind(&descriptor.fields, &known::model(vendor, product).unwrap_or(known::UNKNOWN));
        if bindings.is_empty() {
            return Err(not_a_pad("its report descriptor has no button, stick or hat"));
        }
        let has = |control| bindings.values().flatten().any(|binding| binding.control == control);
        let (mut without_switch, mut without_axis) = (Buttons::empty(), Buttons::empty());
        for (button, axis) in
            [(Buttons::LEFT_TRIGGER, Control::LeftTrigger), (Buttons::RIGHT_TRIGGER, Control::RightTrigger)]
        {
            without_switch.set(button, !has(Control::Button(button)));
            without_axis.set(button, !has(axis));
        }
        let bindings = bindings.into_iter().map(|(id, all)| (id, Bindings::new(all, &descriptor.fields))).collect();
        Ok(Self { descriptor, bindings, without_switch, without_axis, state: State::REST })
    }

    /// Bytes in the device's longest input report.
    pub fn longest_report(&self) -> u32 {
        self.descriptor.longest_input()
    }

    /// The new state, if the report changes it. A short or unknown report changes nothing.
    pub fn decode(&mut self, report: &[u8]) -> Option<State> {
        let id = if self.descriptor.numbered { *report.first()? } else { 0 };
        let report = report.get(..self.descriptor.input_lengths[usize::from(id)] as usize)?;
        let (mut next, Bindings { switches, others }) = (self.state, self.bindings.get(&id)?);
        for &Switch { bit, button, extra_button } in switches {
            let is_down = report.get(bit as usize / 8).is_some_and(|byte| byte >> (bit % 8) & 1 == 1);
            next.buttons.set(button, is_down);
            next.extra_buttons = next.extra_buttons & !extra_button | if is_down { extra_button } else { 0 };
        }
        for &Binding { control, field, position } in others {
            let field = &self.descriptor.fields[field];
            let value = if field.array {
                let names_it = |element| field.logical.index(field.value(report, element)) == Some(position);
                (0..field.count).any(names_it).into()
            } else {
                field.value(report, position)
            };
            control.set(&mut next, field, value);
        }
        next.derive_trigger_buttons(self.without_switch);
        for (button, travel) in
            [(Buttons::LEFT_TRIGGER, &mut next.left_trigger), (Buttons::RIGHT_TRIGGER, &mut next.right_trigger)]
        {
            if self.without_axis.contains(button) {
                *travel = if next.buttons.contains(button) { u16::MAX } else { 0 };
            }
        }
        self.state.change_to(next)
    }
}

impl Bindings {
    fn new(all: Vec<Binding>, fields: &[Field]) -> Self {
        let mut bindings = Self::default();
        for binding in all {
            let field = &fields[binding.field];
            let switch = |button, extra_button| Switch { bit: field.offset + binding.position, button, extra_button };
            match binding.control {
                _ if field.array || field.size != 1 => bindings.others.push(binding),
                Control::Button(button) => bindings.switches.push(switch(button, 0)),
                Control::Extra(bit) => bindings.switches.push(switch(Buttons::empty(), 1 << bit)),
                _ => bindings.others.push(binding),
            }
        }
        bindings
    }
}

/// At most one binding for each control in each report.
fn bind(fields: &[Field], model: &known::Model) -> BTreeMap<u8, Vec<Binding>> {
    let layout = Layout::new(model, fields);
    let mut sources = BTreeMap::new();
    for (index, field) in fields.iter().enumerate() {
        for (position, control) in layout.controls(field) {
            let source = sources.entry((field.report_id, control)).or_insert((index, position));
            // Of an axis that is declared twice, the later is the real one. A second hat is another hat.
            if control != Control::Hat {
                *source = (index, position);
            }
        }
    }
    let mut bindings = BTreeMap::<_, Vec<_>>::new();
    for ((id, control), (field, position)) in sources {
        bindings.entry(id).or_default().push(Binding { control, field, position });
    }
    bindings
}
