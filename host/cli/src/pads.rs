//! From a gamepad to the stack that it needs.

use usbstack_backend::Device;
use usbstack_catalogue::{Chain, Driver, Kind};
use usbstack_classes::{BOOT_KEYBOARD, BOOT_MOUSE};

use crate::context::Context;
use crate::devices::interfaces;
use crate::mappings::Mappings;

/// What a device's standard descriptors show it to be, from most to least like a pad.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// A driver names it.
    KnownHid,
    /// A transport for pads matches it.
    KnownOther,
    /// A mapping line covers it. Xbox pads have lines too, and some have a HID interface that is not the pad.
    Mapped,
    /// Only its report descriptor can tell, and reading that takes it from the system.
    UnknownHid,
    /// A keyboard or mouse with a further interface, most likely for media keys.
    PartlyBoot,
    /// Only a transport with no signature can tell.
    Unknown,
    Boot,
    Other,
}

impl Likeness {
    /// Whether the device is taken for a pad without being named.
    pub fn is_known(self) -> bool {
        self <= Self::Mapped
    }
}

/// A transport, and above one for HID, the driver that reads its reports.
#[derive(Clone, Copy)]
pub struct Drivers<'a> {
    pub transport: &'a Driver,
    reader: Option<&'a Driver>,
}

impl Drivers<'_> {
    /// With the layers that the user has added.
    pub fn chain(self, context: &Context) -> Chain {
        let pad = match self.reader.zip(self.reports(context)) {
            Some((reader, reports)) => reports.driver(reader),
            None => Chain::new(self.transport.package()),
        };
        with_layers(context, Kind::GamepadLayer, pad)
    }

    /// The part of that which gives HID reports, if any does.
    pub fn reports(self, context: &Context) -> Option<Chain> {
        self.reader.map(|_| with_layers(context, Kind::ReportsLayer, Chain::new(self.transport.package())))
    }
}

fn with_layers(context: &Context, kind: Kind, chain: Chain) -> Chain {
    context.parts.catalogue.of_kind(kind).fold(chain, Chain::driver)
}

/// Every way in which the catalogue could drive a pad.
pub fn all_drivers(context: &Context) -> Vec<Drivers<'_>> {
    let of_kind = |kind| context.parts.catalogue.of_kind(kind);
    let hid = of_kind(Kind::HidTransport).flat_map(|transport| {
        of_kind(Kind::GamepadDriver).map(move |reader| Drivers { transport, reader: Some(reader) })
    });
    hid.chain(of_kind(Kind::GamepadTransport).map(|transport| Drivers { transport, reader: None })).collect()
}

/// With `only`, no other transport is considered.
pub fn classify<'a>(
    context: &'a Context,
    device: &dyn Device,
    only: Option<&Driver>,
    mappings: &Mappings,
) -> (Likeness, Option<Drivers<'a>>) {
    let transport = |kind| {
        let wanted = context
            .parts
            .catalogue
            .of_kind(kind)
            .filter(|driver| only.is_none_or(|only| only.package() == driver.package()));
        context.devices.transports_for(wanted, device).first().copied()
    };
    let (hid, other, interfaces) =
        (transport(Kind::HidTransport), transport(Kind::GamepadTransport), interfaces::current(device));
    let readers = context.parts.catalogue.of_kind(Kind::GamepadDriver);
    let known = readers.clone().find(|reader| reader.description.matches_device(device.info().id(), &interfaces));
    // For a pad that nothing names, the user's driver is a better guess than ours.
    let guess = readers
        .clone()
        .find(|reader| !reader.description.has_signature())
        .or(readers.into_iter().find(|reader| !reader.is_added()));
    let over_hid = |reader: Option<&'a Driver>| {
        hid.zip(reader).map(|(transport, reader)| Drivers { transport, reader: Some(reader) })
    };
    let direct = other.map(|transport| Drivers { transport, reader: None });
    let is_boot = interfaces.iter().any(|interface| [BOOT_KEYBOARD, BOOT_MOUSE].contains(interface));
    match (other.filter(|transport| transport.description.has_signature()), over_hid(known), over_hid(guess)) {
        (Some(transport), ..) if transport.is_added() => (Likeness::KnownOther, direct),
        (_, known @ Some(_), _) => (Likeness::KnownHid, known),
        (Some(_), ..) => (Likeness::KnownOther, direct),
        (_, _, guess @ Some(_)) if mappings.cover(device.info().id()) => (Likeness::Mapped, guess),
        (_, _, guess @ Some(_)) => (if is_boot { Likeness::PartlyBoot } else { Likeness::UnknownHid }, guess),
        _ if direct.is_some() => (Likeness::Unknown, direct),
        _ => (if is_boot { Likeness::Boot } else { Likeness::Other }, None),
    }
}
