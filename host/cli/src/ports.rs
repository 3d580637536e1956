//! From a serial adapter to the stack that it needs.

use anyhow::Result;
use usbstack_backend::DeviceInfo;
use usbstack_catalogue::{Chain, Driver, Kind, SERIAL};
use usbstack_storage::ErrorKind;

use crate::complain_once;
use crate::context::Context;
use crate::devices::transports::Drivable;
use crate::devices::{Devices, interfaces, name};
use crate::parts::{StackFile, Text};

const VENDOR_CLASS: u8 = 0xff;

/// What a device is, if its ids show a serial chip that no built-in driver takes.
fn undriven_chip(id: (u16, u16)) -> Option<&'static str> {
    Some(match id {
        (0x067b, 0x2303 | 0x2304 | 0x23a3 | 0x23b3 | 0x23c3 | 0x23d3 | 0x23e3 | 0x23f3) | (0x0557, 0x2008) => {
            "a Prolific PL2303 serial adapter"
        }
        (0x9710, 0x7715 | 0x7720 | 0x7810 | 0x7820 | 0x7840 | 0x7843) => "a MosChip serial adapter",
        (0x6547, 0x0232) => "an ArkMicro ARK3116 serial adapter",
        (0x0403, _) => "an FTDI chip with a product id of its own",
        _ => return None,
    })
}

/// A sentence for each such device that no added driver takes either.
fn undriven(context: &Context, devices: &Devices) -> Result<Vec<String>> {
    let driven = all(context, devices, None)?;
    let others = devices.list()?.into_iter().filter(|it| driven.iter().all(|each| each.device.info() != it.info()));
    let sentences = others.filter_map(|device| {
        let has_vendor_interface = interfaces::current(&*device).iter().any(|[class, ..]| *class == VENDOR_CLASS);
        let chip = undriven_chip(device.info().id()).filter(|_| has_vendor_interface)?;
        Some(format!("{} is {chip}, which no built-in driver takes", name(device.info())))
    });
    Ok(sentences.collect())
}

pub struct Port {
    pub device: DeviceInfo,
    pub granted: Devices,
    pub file: StackFile,
}

/// The serial adapters among `devices`. With `only`, no other transport is considered.
pub fn all<'a>(context: &'a Context, devices: &Devices, only: Option<&Driver>) -> Result<Vec<Drivable<'a>>> {
    let transports = context.parts.catalogue.of_kind(Kind::SerialTransport);
    let wanted = transports.filter(|driver| only.is_none_or(|only| only.package() == driver.package()));
    devices.drivable(|device| context.devices.transports_for(wanted.clone(), device))
}

/// The only one that the flags leave.
pub fn find(context: &Context, devices: &Devices) -> Result<Port> {
    let own = context.parts.own_wiring(SERIAL)?;
    let only = own.as_ref().map(|file| context.parts.transport_of(file)).transpose()?.flatten();
    let found = all(context, devices, only)?;
    let undriven = undriven(context, devices)?;
    if found.is_empty() && !undriven.is_empty() {
        return Err(ErrorKind::Unsupported.because(undriven.join("; ")).into());
    }
    undriven.into_iter().for_each(complain_once);
    let Drivable { device, transports } = context.devices.the_one("serial device", found)?;
    let chain =
        context.parts.catalogue.of_kind(Kind::SerialLayer).fold(Chain::new(transports[0].package()), Chain::driver);
    let file = own.unwrap_or_else(|| StackFile::Text(Text::assembled(&chain, SERIAL)));
    Ok(Port { granted: devices.granted_to(transports[0], &*device), device: device.info().clone(), file })
}
