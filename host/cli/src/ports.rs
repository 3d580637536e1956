//! From a serial adapter to the stack that it needs.

use anyhow::Result;
use usbstack_backend::DeviceInfo;
use usbstack_catalogue::{Chain, Driver, Kind, SERIAL};

use crate::context::Context;
use crate::devices::Devices;
use crate::devices::transports::Drivable;
use crate::parts::{StackFile, Text};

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
    let Drivable { device, transports } = context.devices.the_one("serial device", all(context, devices, only)?)?;
    let chain =
        context.parts.catalogue.of_kind(Kind::SerialLayer).fold(Chain::new(transports[0].package()), Chain::driver);
    let file = own.unwrap_or_else(|| StackFile::Text(Text::assembled(&chain, SERIAL)));
    Ok(Port { granted: devices.granted_to(transports[0], &*device), device: device.info().clone(), file })
}
