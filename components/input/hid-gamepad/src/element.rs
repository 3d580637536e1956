//! The places in a pad's reports that can be controls.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use usbstack_input::{Error, ErrorKind, Result};

use crate::descriptor::{Descriptor, Field, Usage};
use crate::usage::*;

/// Every usage that can be a control lies in one of these or in [`OTHER_KEYS`]. They bound the work that a range of
/// usages can ask for.
const WANTED: [RangeInclusive<Usage>; 4] = [X..=SELECT, DPAD_UP..=DPAD_LEFT, RUDDER..=STEERING, BUTTONS];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub usage: Usage,
    pub report_id: u8,
    /// An index into the descriptor's fields.
    pub field: usize,
    /// The element, or in an array the index that names the usage.
    pub position: u32,
}

impl Element {
    /// In an array, 1 if any element names it.
    #[inline(always)]
    pub fn value(self, field: &Field, report: &[u8]) -> i64 {
        if !field.array {
            return field.value(report, self.position);
        }
        (0..field.count).any(|element| field.logical.index(field.value(report, element)) == Some(self.position)).into()
    }
}

pub fn not_a_pad(vendor: u16, product: u16, why: &str) -> Error {
    ErrorKind::Unrecognized.because(format!("{vendor:04x}:{product:04x} is not a gamepad: {why}"))
}

/// The descriptor, with only the fields of its pad. `unrecognized` unless it has a Joystick or Game Pad application.
pub fn pad_descriptor(bytes: &[u8], vendor: u16, product: u16) -> Result<Descriptor> {
    let malformed = |fault| ErrorKind::Malformed.because(format!("{vendor:04x}:{product:04x} has a {fault}"));
    let mut descriptor = Descriptor::parse(bytes).map_err(malformed)?;
    // An adapter for two players has an application for each. Taking both would mix them.
    let is_pad = |application: &_| matches!(*application, JOYSTICK | GAME_PAD);
    let Some(application) = descriptor.applications.iter().position(is_pad) else {
        let why = match descriptor.applications.first() {
            Some(&other) => format!("it is {}", describe(other)),
            None => "its report descriptor has no application collection".into(),
        };
        return Err(not_a_pad(vendor, product, &why));
    };
    let numbered = descriptor.numbered;
    // Where reports have ids, a field from before the first id is in no report.
    let ours = |field: &Field| field.application == application && numbered == (field.report_id != 0);
    descriptor.fields.retain(|field| ours(field) && !field.relative);
    Ok(descriptor)
}

/// Whether the pad of a [`pad_descriptor`] calls itself a Game Pad, and not a Joystick.
pub fn is_game_pad(descriptor: &Descriptor) -> bool {
    descriptor.fields.first().is_some_and(|field| descriptor.applications[field.application] == GAME_PAD)
}

/// Each usage that can be a control, as often as it is declared. One that its field has no room for has no element.
pub fn declared(fields: &[Field]) -> impl Iterator<Item = (Usage, Option<Element>)> {
    fields.iter().enumerate().flat_map(|(index, field)| {
        let wanted = WANTED.into_iter().chain(OTHER_KEYS.map(|(usage, _)| usage..=usage));
        let usages = wanted.flat_map(|wanted| field.usages_in(wanted));
        // An array says only whether a usage is active.
        let usages = usages.filter(|&(_, usage)| !field.array || !has_range(usage));
        usages.map(move |(position, usage)| {
            let position = u32::try_from(position).ok().filter(|position| field.array || *position < field.count);
            (usage, position.map(|position| Element { usage, report_id: field.report_id, field: index, position }))
        })
    })
}

/// One element for each usage in each report.
pub fn distinct(fields: &[Field]) -> Vec<Element> {
    let mut elements = BTreeMap::new();
    for element in declared(fields).filter_map(|(_, element)| element) {
        let kept = elements.entry((element.usage, element.report_id)).or_insert(element);
        // Of an axis that is declared twice, the later is the real one. A second hat is another hat.
        if element.usage != HAT_SWITCH {
            *kept = element;
        }
    }
    elements.into_values().collect()
}
