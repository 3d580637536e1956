//! The layout that a mapping line gives.

use std::collections::BTreeSet;

use usbstack_input::{Buttons, ErrorKind, Result};
use usbstack_pad_mappings::{Binding, Control as Named, Input, Mapping};

use crate::control::Control;
use crate::descriptor::Descriptor;
use crate::numbering::{Numbering, Repeats};
use crate::wire::Wire;

/// `None` for what the standard layout lacks, which becomes an extra button.
fn standard(Binding { control, input, .. }: Binding) -> Option<Control> {
    let is_axis = matches!(input, Input::Axis { .. });
    Some(Control::Button(match control {
        Named::LeftX => return Some(Control::LeftX),
        Named::LeftY => return Some(Control::LeftY),
        Named::RightX => return Some(Control::RightX),
        Named::RightY => return Some(Control::RightY),
        Named::LeftTrigger if is_axis => return Some(Control::LeftTrigger),
        Named::RightTrigger if is_axis => return Some(Control::RightTrigger),
        Named::LeftTrigger => Buttons::LEFT_TRIGGER,
        Named::RightTrigger => Buttons::RIGHT_TRIGGER,
        Named::A => Buttons::SOUTH,
        Named::B => Buttons::EAST,
        Named::X => Buttons::WEST,
        Named::Y => Buttons::NORTH,
        Named::Back => Buttons::BACK,
        Named::Guide => Buttons::GUIDE,
        Named::Start => Buttons::START,
        Named::LeftShoulder => Buttons::LEFT_SHOULDER,
        Named::RightShoulder => Buttons::RIGHT_SHOULDER,
        Named::LeftStick => Buttons::LEFT_STICK,
        Named::RightStick => Buttons::RIGHT_STICK,
        Named::DpadUp => Buttons::DPAD_UP,
        Named::DpadDown => Buttons::DPAD_DOWN,
        Named::DpadLeft => Buttons::DPAD_LEFT,
        Named::DpadRight => Buttons::DPAD_RIGHT,
        _ => return None,
    }))
}

/// A line, held against a pad.
struct Fit<'a> {
    line: &'a Mapping,
    numbering: &'a Numbering,
    /// The bindings whose input the pad does not have.
    missing: Vec<String>,
}

impl<'a> Fit<'a> {
    fn new(line: &'a Mapping, numbering: &'a Numbering) -> Self {
        let missing = line.bindings.iter().filter(|binding| numbering.sources(binding.input).is_empty());
        Self { line, numbering, missing: missing.map(Binding::to_string).collect() }
    }

    fn wires(&self) -> Vec<Wire> {
        let bindings = &self.line.bindings;
        // In the order of their names: the touchpad, `misc`, and the paddles.
        let extras: BTreeSet<_> = bindings.iter().filter(|it| standard(**it).is_none()).map(|it| it.control).collect();
        let wires = bindings.iter().flat_map(|&binding| {
            let control = standard(binding).unwrap_or(Control::Extra(extras.range(..binding.control).count() as u32));
            let sources = self.numbering.sources(binding.input).into_iter();
            sources.map(move |(element, reading)| Wire { element, reading, control, half: binding.half })
        });
        wires.collect()
    }
}

/// By the last of the `lines` that fit the pad best. `None` if there are none. `id` is for messages.
pub fn wires(lines: &[Mapping], descriptor: &Descriptor, id: &str) -> Result<Option<Vec<Wire>>> {
    if lines.is_empty() {
        return Ok(None);
    }
    let numberings = [Repeats::Merge, Repeats::MoveUp].map(|repeats| Numbering::new(descriptor, repeats));
    let mut versions = BTreeSet::new();
    // As in SDL, a line replaces an earlier one with the same GUID.
    let current = lines.iter().rev().filter(|line| versions.insert(line.version));
    let fits: Vec<_> = current.flat_map(|line| numberings.each_ref().map(|it| Fit::new(line, it))).collect();
    let Some(best) = fits.iter().min_by_key(|fit| fit.missing.len()) else { return Ok(None) };

    let (name, wires) = (&best.line.name, best.wires());
    if wires.is_empty() {
        return Err(ErrorKind::InvalidArgument.because(format!("{id} has no input of its mapping line \"{name}\"")));
    }
    if !best.missing.is_empty() {
        log::warn!("{id} has no input for {} of its mapping line \"{name}\"", best.missing.join(", "));
    }
    // SDL would go by the pad's version, which `reports` does not tell.
    let meaning = |fit: &Fit<'_>| BTreeSet::from_iter(fit.line.bindings.iter().copied());
    let is_rival = |fit: &Fit<'_>| fit.missing.len() == best.missing.len() && meaning(fit) != meaning(best);
    if best.line.version != 0 && fits.iter().any(is_rival) {
        log::warn!("pads with different layouts share the id {id}; this one is read as \"{name}\"");
    }
    Ok(Some(wires))
}
