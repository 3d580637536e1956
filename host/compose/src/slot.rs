//! A component's place in a stack, and what that place allows.
//!
//! The place follows from the composition's text alone. A component chooses the types and the full names of its
//! imports and exports, and what a spread gives it, so none of those can earn it anything. What it cannot choose is
//! the short name that the text reaches an export by: the `block` of `transport.block`.

use std::fmt;

use crate::wiring::{Wire, Wiring};
use crate::{Power, name};

/// The place that a component fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Slot {
    /// At the bottom, where it supplies WASI USB's `device` to a transport.
    UsbInterposer,
    /// At the bottom, where it turns a device into something else.
    Transport,
    /// Between others, or anywhere that is not one of the other places.
    Layer,
    /// At the top, where the stack's exports come from.
    Application,
    /// Top and bottom at once: an application that drives devices itself.
    Program,
}

/// Exporting one of these from a stack makes a library of drivers, not an application.
const DRIVER_INTERFACES: [&str; 8] = ["block", "volume", "reports", "gamepad", "serial", "types", "names", "repair"];
const USB_INTERFACES: [&str; 7] =
    ["errors", "configuration", "descriptors", "transfers", "device", "hotplug", "usb-hotplug"];

/// Whether a wire is one that even the bottom of a stack may be given.
fn is_from_below_transports(wire: &Wire) -> bool {
    wire.interface().is_some_and(|interface| {
        name::short(interface) == "types" || name::usb(interface).is_some_and(|short| USB_INTERFACES.contains(&short))
    })
}

impl Slot {
    pub(crate) fn of(wiring: &Wiring, index: usize) -> Self {
        let instance = &wiring.0[index];
        let mut given = instance.wires.iter().filter(|wire| wire.argument.is_some());
        let is_bottom = !instance.has_spread && given.all(is_from_below_transports);

        let short = |export: Option<&'_ str>| export.map_or("", name::short).to_owned();
        let exported: Vec<_> = instance.exported.iter().map(|export| short(export.as_deref())).collect();
        let supplied: Vec<_> = wiring.supplied_by(index).map(|(_, wire)| short(wire.interface())).collect();
        let is_top = supplied.is_empty()
            && !exported.is_empty()
            && !exported.iter().any(|export| DRIVER_INTERFACES.contains(&export.as_str()));
        let mut offered = supplied.iter().chain(&exported);
        // A file system is no transport, even if the composition gives it nothing to read.
        let drives = offered.clone().any(|export| export != "types")
            && offered.all(|export| !["volume", "names", "repair"].contains(&export.as_str()));
        let interposes = wiring
            .supplied_by(index)
            .any(|(user, wire)| !user.has_spread && wire.interface().and_then(name::usb) == Some("device"));

        match (is_top, is_bottom) {
            (true, true) => Self::Program,
            (true, false) => Self::Application,
            (false, true) if interposes => Self::UsbInterposer,
            (false, true) if drives => Self::Transport,
            (false, _) => Self::Layer,
        }
    }

    /// Whether a component here may have `power` without being trusted.
    pub fn allows(self, power: Power) -> bool {
        use Power::*;
        let is_application = matches!(self, Self::Application | Self::Program);
        match power {
            Transfers | Streams | Settings | Log => true,
            Devices => matches!(self, Self::UsbInterposer | Self::Transport | Self::Program),
            Timer => self != Self::Layer,
            Stderr => is_application || self == Self::UsbInterposer,
            WallClock | Random | Arguments | Stdin | Stdout | Folders => is_application,
            Network | Unknown => false,
        }
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UsbInterposer => "usb-interposer",
            Self::Transport => "transport",
            Self::Layer => "layer",
            Self::Application => "application",
            Self::Program => "program",
        })
    }
}
