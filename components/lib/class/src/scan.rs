//! Finds interfaces from the descriptors that the host already has, so no device is disturbed.

use std::time::Duration;

use crate::usb::{self, ConfigurationDescriptor, Device, Host, InterfaceDescriptor};
use crate::{Doing, Failure};

const POLL: Duration = Duration::from_millis(100);
/// A device is listed before the system has bound its drivers and set its permissions.
const SETTLE: Duration = Duration::from_millis(250);

/// Says whether an interface is a driver's own, from its class, subclass and protocol.
pub type Filter = fn([u8; 3]) -> bool;

/// Which interface of which device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The bus number.
    pub bus: u8,
    /// The device's address, which may change when it is plugged in again.
    pub address: u8,
    /// `bInterfaceNumber`.
    pub interface: u8,
}

/// An interface that passed a driver's [`Filter`].
#[derive(Clone, Copy, Debug)]
pub struct Found {
    /// Where it is.
    pub place: Place,
    /// The device's `idVendor`.
    pub vendor: u16,
    /// The device's `idProduct`.
    pub product: u16,
}

impl Found {
    pub(crate) fn new(device: &impl Device, interface: u8) -> Self {
        let (descriptor, location) = (device.descriptor(), device.location());
        let place = Place { bus: location.bus_number, address: location.device_address, interface };
        Self { place, vendor: descriptor.vendor_id, product: descriptor.product_id }
    }
}

/// The active configuration, or the first for a device that the system left unconfigured.
pub(crate) fn configuration(device: &impl Device) -> usb::Result<ConfigurationDescriptor> {
    match device.active_configuration() {
        Err(usb::Error::NotFound) => device.configuration(0),
        active => active,
    }
}

pub(crate) fn accepts(filter: Filter, interface: &InterfaceDescriptor) -> bool {
    interface.alternate_setting == 0
        && filter([interface.interface_class, interface.interface_subclass, interface.interface_protocol])
}

/// The interfaces that pass `filter`. It waits up to `wait_ms` for one that is not `seen`, or that leaves and comes back.
pub fn list<Id, Info>(host: &impl Host, filter: Filter, seen: &[Id], wait_ms: u32) -> Result<Vec<Info>, Failure>
where
    Id: Copy + Into<Place>,
    Info: From<Found>,
{
    list_where(host, filter, |_| true, seen, wait_ms)
}

/// As [`list`], of those that are also `wanted`: for a driver that goes by a device's ids.
pub fn list_where<Id, Info>(
    host: &impl Host,
    filter: Filter,
    wanted: impl Fn(&Found) -> bool,
    seen: &[Id],
    wait_ms: u32,
) -> Result<Vec<Info>, Failure>
where
    Id: Copy + Into<Place>,
    Info: From<Found>,
{
    let start = host.now();
    let mut waited = false;
    let mut seen: Vec<Place> = seen.iter().map(|&id| id.into()).collect();
    loop {
        let mut found = Vec::new();
        for device in host.devices().doing("cannot list devices")? {
            // One device with unreadable descriptors must not hide the others.
            let interfaces = configuration(&device).into_iter().flat_map(|configuration| configuration.interfaces);
            let accepted = interfaces.filter(|interface| accepts(filter, interface));
            found.extend(accepted.map(|interface| Found::new(&device, interface.interface_number)).filter(&wanted));
        }
        // Some systems give a device that comes back its old address.
        seen.retain(|place| found.iter().any(|found| found.place == *place));
        let any_new = found.iter().any(|found| !seen.contains(&found.place));
        if any_new && waited {
            host.pause(SETTLE);
        }
        let left = Duration::from_millis(wait_ms.into()).saturating_sub(host.now() - start);
        if any_new || left.is_zero() {
            return Ok(found.into_iter().map(Info::from).collect());
        }
        host.pause(left.min(POLL));
        waited = true;
    }
}
