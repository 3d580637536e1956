//! The back end for real devices, through libusb.
//!
//! rusb covers what is synchronous. Transfers, streams and whole descriptors go through its `ffi` module.

#![deny(missing_docs)]

mod descriptor;
mod device;
mod error;
mod events;
mod handle;
#[cfg(target_os = "linux")]
mod mounts;
mod raw_transfer;
mod transfer;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use rusb::UsbContext;
use usbstack_backend::{self as backend, Backend, Result};

use device::Device;
use error::from_rusb;
use events::Events;

/// This machine's USB devices. Devices, handles and transfers may outlive it.
pub struct Libusb(Mutex<State>);

#[derive(Default)]
struct State {
    /// `None` for as long as the machine has no bus.
    events: Option<Arc<Events>>,
    known: Vec<Arc<Device>>,
}

impl Libusb {
    /// Starts libusb. On a machine without USB it succeeds, and lists no devices until a bus appears.
    pub fn new() -> Result<Self> {
        let mut state = State::default();
        state.refresh(None)?;
        Ok(Self(Mutex::new(state)))
    }
}

impl Backend for Libusb {
    fn devices(&self) -> Result<Vec<Arc<dyn backend::Device>>> {
        let mut state = self.0.lock().unwrap();
        state.refresh(Some(Instant::now()))?;
        Ok(state.known.iter().map(|device| device.clone() as _).collect())
    }
}

impl State {
    /// Brings `known` up to date. Devices that it did not hold count as having `arrived` then.
    fn refresh(&mut self, arrived: Option<Instant>) -> Result<()> {
        if self.events.is_none() {
            self.events = match Events::start() {
                Err(_) if has_no_bus() => None,
                started => Some(Arc::new(started?)),
            };
        }
        let Some(events) = &self.events else { return Ok(()) };
        let listed = events.context().devices().map_err(from_rusb)?;
        let devices = listed.iter().map(|usb| match self.known.iter().find(|known| known.is(&usb)) {
            Some(known) => Ok(known.clone()),
            None => Device::new(usb, events.clone(), arrived).map(Arc::new),
        });
        self.known = devices.collect::<Result<_>>()?;
        self.known.sort_by_key(|device| (device.info.bus, device.info.address));
        Ok(())
    }
}

/// libusb refuses to start on a Linux without these, as in most containers and virtual machines.
fn has_no_bus() -> bool {
    let is_empty = |folder| std::fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none());
    cfg!(target_os = "linux") && ["/dev/bus/usb", "/sys/bus/usb/devices"].into_iter().any(is_empty)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn starts_and_stops_with_or_without_a_bus() {
        let list = || Libusb::new()?.devices().map(|found| found.iter().map(|one| one.info().clone()).collect());
        let first: Vec<_> = list().unwrap();
        assert_eq!(list(), Ok(first));
    }
}
