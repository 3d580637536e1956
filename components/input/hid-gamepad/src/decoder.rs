//! Turns reports into states. All that depends only on the descriptor is worked out once.

use std::collections::BTreeMap;
use std::mem::replace;

use usbstack_input::{Buttons, Result, State};
use usbstack_pad_mappings::Mapping;

use crate::blend::{Blend, Source};
use crate::control::{Control, DPAD};
use crate::descriptor::{Descriptor, Field};
use crate::element::{self, Element};
use crate::wire::{Reading, Wire};
use crate::{known, layout, mapped};

/// The state of one pad, kept up from its reports.
pub struct Decoder {
    descriptor: Descriptor,
    /// By report id.
    bindings: BTreeMap<u8, Bindings>,
    blend: Blend,
    /// The trigger buttons that the pad has no switch for.
    without_switch: Buttons,
    /// The trigger buttons that have no axis behind them.
    without_axis: Buttons,
    state: State,
    /// Of the report before.
    last_id: Option<u8>,
}

/// Most reports change few controls, so each source is kept with what it last held.
#[derive(Default)]
struct Bindings {
    switches: Vec<Switches>,
    others: Vec<(Control, Element, i64)>,
    /// Most pads have none.
    blended: Vec<Source>,
}

/// The switches in one byte of a report.
struct Switches {
    offset: usize,
    last: u8,
    each: Vec<Switch>,
}

/// A button that is one bit, as most controls are.
struct Switch {
    bit: u32,
    button: Buttons,
    extra_button: u32,
}

impl Decoder {
    /// By our table, or else the built-in mapping lines, or else a guess.
    /// `unrecognized` unless the descriptor has a Joystick or Game Pad application with some control.
    pub fn new(descriptor: &[u8], vendor: u16, product: u16) -> Result<Self> {
        Self::with_mappings(descriptor, vendor, product, &[])
    }

    /// As [`new`](Self::new), but the usable lines for this pad among `mappings` come first.
    pub fn with_mappings(descriptor: &[u8], vendor: u16, product: u16, mappings: &[Mapping]) -> Result<Self> {
        let descriptor = element::pad_descriptor(descriptor, vendor, product)?;
        let mut lines: Vec<_> = mappings.iter().filter(|line| line.covers(vendor, product)).cloned().collect();
        let model = known::model(vendor, product);
        if lines.is_empty() && model.is_none() {
            lines = usbstack_pad_mappings::built_in(vendor, product);
        }
        let by_line = mapped::wires(&lines, &descriptor, &format!("{vendor:04x}:{product:04x}"))?;
        let wires = by_line.unwrap_or_else(|| layout::wires(model, &descriptor));
        if wires.is_empty() {
            return Err(element::not_a_pad(vendor, product, "its report descriptor has no button, stick or hat"));
        }
        let has = |control| wires.iter().any(|wire| wire.control == control);
        let (mut without_switch, mut without_axis) = (Buttons::empty(), Buttons::empty());
        for (button, axis) in
            [(Buttons::LEFT_TRIGGER, Control::LeftTrigger), (Buttons::RIGHT_TRIGGER, Control::RightTrigger)]
        {
            without_switch.set(button, !has(Control::Button(button)));
            without_axis.set(button, !has(axis));
        }
        let (bindings, blend) = bind(wires, &descriptor.fields);
        Ok(Self { descriptor, bindings, blend, without_switch, without_axis, state: State::REST, last_id: None })
    }

    /// Bytes in the device's longest input report.
    pub fn longest_report(&self) -> u32 {
        self.descriptor.longest_input()
    }

    /// The new state, if the report changes it. A short or unknown report changes nothing.
    pub fn decode(&mut self, report: &[u8]) -> Option<State> {
        let (id, report) = self.descriptor.identify(report)?;
        let (mut next, Bindings { switches, others, blended }) = (self.state, self.bindings.get_mut(&id)?);
        // Another report may have set the same controls.
        let sets_all = self.last_id.replace(id) != Some(id);
        for Switches { offset, last, each } in switches {
            let byte = report.get(*offset).copied().unwrap_or(0);
            if replace(last, byte) != byte || sets_all {
                for &mut Switch { bit, button, extra_button } in each {
                    let is_down = byte >> bit & 1 == 1;
                    next.buttons.set(button, is_down);
                    next.extra_buttons = next.extra_buttons & !extra_button | if is_down { extra_button } else { 0 };
                }
            }
        }
        for (control, element, last) in others {
            let field = &self.descriptor.fields[element.field];
            let value = element.value(field, report);
            if replace(last, value) != value || sets_all {
                control.set(&mut next, field, value);
            }
        }
        if !blended.is_empty() {
            self.blend.update(blended, &self.descriptor.fields, report, &mut next);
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
    fn add(&mut self, control: Control, element: Element, field: &Field) {
        let (button, extra_button) = match control {
            Control::Button(button) if !field.array && field.size == 1 => (button, 0),
            Control::Extra(bit) if !field.array && field.size == 1 => (Buttons::empty(), 1 << bit),
            _ => return self.others.push((control, element, 0)),
        };
        let place = field.offset + element.position;
        let (offset, switch) = (place as usize / 8, Switch { bit: place % 8, button, extra_button });
        match self.switches.iter_mut().find(|switches| switches.offset == offset) {
            Some(switches) => switches.each.push(switch),
            None => self.switches.push(Switches { offset, last: 0, each: vec![switch] }),
        }
    }
}

type ByControl = BTreeMap<Control, Vec<Wire>>;

/// Whether the wires come from one usage, once in each report that has it.
fn has_one_source(wires: &[Wire]) -> bool {
    let is_repeat = |one: &Element, next: &Element| one.usage == next.usage && one.report_id < next.report_id;
    wires.iter().map(|wire| wire.element).is_sorted_by(is_repeat)
}

/// Takes the d-pad out of `controls` if it is just a hat, the right way up, and gives the hat's elements.
fn take_hat(controls: &mut ByControl) -> Option<Vec<Element>> {
    let elements = |wires: &[Wire]| Vec::from_iter(wires.iter().map(|wire| wire.element));
    let hat = elements(controls.get(&Control::Button(DPAD[0])).filter(|wires| has_one_source(wires))?);
    for (bit, direction) in (0..).zip(DPAD) {
        let is_its_own = |wires: &&Vec<Wire>| wires.iter().all(|wire| wire.reading == Reading::Hat(1 << bit));
        controls.get(&Control::Button(direction)).filter(is_its_own).filter(|wires| elements(wires) == hat)?;
    }
    controls.retain(|control, _| !DPAD.map(Control::Button).contains(control));
    Some(hat)
}

/// Sorts the wires by report, and gives each the cheapest way to be read.
fn bind(wires: Vec<Wire>, fields: &[Field]) -> (BTreeMap<u8, Bindings>, Blend) {
    let mut controls = ByControl::new();
    wires.into_iter().for_each(|wire| controls.entry(wire.control).or_default().push(wire));
    let (mut bindings, mut blend) = (BTreeMap::<_, Bindings>::new(), Blend::default());
    let mut plain = Vec::from_iter(take_hat(&mut controls).into_iter().flatten().map(|hat| (Control::Hat, hat)));
    for (control, wires) in controls {
        if has_one_source(&wires) && wires.iter().all(Wire::is_plain) {
            plain.extend(wires.iter().map(|wire| (control, wire.element)));
        } else {
            for source in blend.add(&wires) {
                bindings.entry(source.0.element.report_id).or_default().blended.push(source);
            }
        }
    }
    for (control, element) in plain {
        bindings.entry(element.report_id).or_default().add(control, element, &fields[element.field]);
    }
    (bindings, blend)
}
