//! Which transports may drive a device, and how much of it each is granted.

use std::sync::Arc;

use anyhow::Result;
use usbstack_backend::Device;
use usbstack_catalogue::{Driver, Kind};
use usbstack_wasi_usb::Rule;

use super::{DeviceArgs, Devices, interfaces, name};
use crate::complain_once;

/// A device, and its transports in the order in which to try them. There is at least one.
pub struct Drivable<'a> {
    pub device: Arc<dyn Device>,
    pub transports: Vec<&'a Driver>,
}

/// Whether a transport's description covers the device. One that says nothing may cover any.
pub fn covers(driver: &Driver, device: &dyn Device) -> bool {
    // UAS is an alternate setting, and a storage transport configures a device that needs it.
    let list = if driver.kind() == Kind::StorageTransport { interfaces::all } else { interfaces::current };
    !driver.description.has_signature() || driver.description.matches_device(device.info().id(), &list(device))
}

impl DeviceArgs {
    /// A description earns no device: an added transport gets only those that the user named, and never a keyboard.
    fn permits(&self, driver: &Driver, device: &dyn Device) -> bool {
        if !driver.is_added() {
            return true;
        }
        let (package, id @ (vendor, product)) = (driver.package(), device.info().id());
        let is_named =
            self.is_narrowed() || !self.allow.is_empty() || driver.confirmed.iter().any(|each| each.matches(id));
        let is_keyboard = interfaces::all(device).contains(&usbstack_classes::BOOT_KEYBOARD);
        let device = name(device.info());
        if is_named && is_keyboard {
            complain_once(format!("{package} is not given {device}: a transport that was added never gets a keyboard"));
        } else if !is_named && !is_keyboard && driver.description.has_signature() {
            complain_once(format!(
                "{package} matches {device}, but gets it only if you add -d {vendor:04x}:{product:04x}"
            ));
        }
        is_named && !is_keyboard
    }

    /// Those of `drivers` that may drive the device.
    pub fn transports_for<'a>(
        &self,
        drivers: impl Iterator<Item = &'a Driver>,
        device: &dyn Device,
    ) -> Vec<&'a Driver> {
        drivers.filter(|driver| covers(driver, device) && self.permits(driver, device)).collect()
    }
}

impl Devices {
    /// The devices for which `transports` finds any. Those that no description covers count only if there are no others.
    pub fn drivable<'a>(&self, transports: impl Fn(&dyn Device) -> Vec<&'a Driver>) -> Result<Vec<Drivable<'a>>> {
        let all = self.list()?.into_iter().map(|device| Drivable { transports: transports(&*device), device });
        let is_described =
            |each: &Drivable<'_>| each.transports.iter().any(|driver| driver.description.has_signature());
        let (described, guessed): (Vec<_>, _) = all.filter(|each| !each.transports.is_empty()).partition(is_described);
        Ok(if described.is_empty() { guessed } else { described })
    }

    /// One device, and of that only the classes that the transport says it needs.
    pub fn granted_to(&self, transport: &Driver, device: &dyn Device) -> Self {
        let (one, description) = (self.just(device.info()), &transport.description);
        let classes = Vec::from_iter(description.classes());
        if classes.is_empty() || description.matches_id(device.info().id()) {
            one
        } else {
            one.only([Rule::Classes(classes)])
        }
    }
}
