use std::collections::BTreeMap;

use usbstack_input::Result;
use usbstack_pad_mappings::Input;

use crate::descriptor::Descriptor;
use crate::element::{self, Element};
use crate::numbering::{Numbering, Repeats};
use crate::wire::Reading;

/// A pad with no layout: only its buttons, hats and axes, numbered as in a mapping line.
pub struct Joystick {
    descriptor: Descriptor,
    sources: Vec<(Input, Element, Reading)>,
}

impl Joystick {
    /// `unrecognized` unless the descriptor has a Joystick or Game Pad application with a button.
    pub fn new(descriptor: &[u8], vendor: u16, product: u16) -> Result<Self> {
        let descriptor = element::pad_descriptor(descriptor, vendor, product)?;
        let numbering = Numbering::new(&descriptor, Repeats::Merge);
        let sources = |input| numbering.sources(input).into_iter().map(move |(element, how)| (input, element, how));
        let sources: Vec<_> = numbering.inputs().flat_map(sources).collect();
        if !sources.iter().any(|(input, ..)| matches!(input, Input::Button(_))) {
            return Err(element::not_a_pad(vendor, product, "its report descriptor has no button"));
        }
        Ok(Self { descriptor, sources })
    }

    /// Bytes in the device's longest input report.
    pub fn longest_report(&self) -> u32 {
        self.descriptor.longest_input()
    }

    /// The inputs that are in this report. A button or a hat's direction is 0 or 32767, and an axis runs from -32767.
    pub fn decode(&self, report: &[u8]) -> BTreeMap<Input, i32> {
        let mut values = BTreeMap::new();
        let Some((id, report)) = self.descriptor.identify(report) else { return values };
        for &(input, element, reading) in self.sources.iter().filter(|(_, element, _)| element.report_id == id) {
            if let Some(value) = reading.value(element, &self.descriptor.fields, report) {
                values.entry(input).and_modify(|other| *other = value.max(*other)).or_insert(value);
            }
        }
        values
    }
}
