//! Devices and handles that refuse what lies outside their scope.

use std::sync::Arc;

use usbstack_backend::{Configuration, Device, DeviceInfo, Error, Handle, Request, Result, Transfer};

use super::OpenDevices;
use super::scope::{Reach, Scope};
use crate::control::lock;

pub(super) struct ScopedDevice {
    pub device: Arc<dyn Device>,
    pub scope: Scope,
    pub open: OpenDevices,
}

impl Device for ScopedDevice {
    fn info(&self) -> &DeviceInfo {
        self.device.info()
    }

    fn configuration(&self, index: u8) -> Result<Configuration> {
        self.device.configuration(index)
    }

    fn active_configuration(&self) -> Result<Configuration> {
        self.device.active_configuration()
    }

    fn open(&self) -> Result<Box<dyn Handle>> {
        let place = (self.info().bus, self.info().address);
        if !lock(&self.open).insert(place) {
            return Err(Error::Busy);
        }
        let _exclusive = Exclusive { open: self.open.clone(), place };
        let handle = self.device.open()?;
        Ok(Box::new(ScopedHandle { handle, reach: self.scope.reach(&*self.device)?, _exclusive }))
    }
}

struct Exclusive {
    open: OpenDevices,
    place: (u8, u8),
}

impl Drop for Exclusive {
    fn drop(&mut self) {
        lock(&self.open).remove(&self.place);
    }
}

struct ScopedHandle {
    handle: Box<dyn Handle>,
    reach: Reach,
    /// Last, so that the device is closed before it can be opened again.
    _exclusive: Exclusive,
}

impl ScopedHandle {
    fn for_device(&self) -> Result<&dyn Handle> {
        self.reach.device().map(|()| &*self.handle)
    }

    fn for_interface(&self, number: u8) -> Result<&dyn Handle> {
        self.reach.interface(number).map(|()| &*self.handle)
    }

    fn for_endpoints(&self, addresses: &[u8]) -> Result<&dyn Handle> {
        addresses.iter().try_for_each(|address| self.reach.endpoint(*address)).map(|()| &*self.handle)
    }
}

impl Handle for ScopedHandle {
    fn configuration(&self) -> Result<u8> {
        self.handle.configuration()
    }

    fn set_configuration(&self, value: Option<u8>) -> Result<()> {
        self.for_device()?.set_configuration(value)
    }

    fn claim_interface(&self, interface: u8) -> Result<()> {
        self.for_interface(interface)?.claim_interface(interface)
    }

    fn release_interface(&self, interface: u8) -> Result<()> {
        self.for_interface(interface)?.release_interface(interface)
    }

    fn set_alternate(&self, interface: u8, alternate: u8) -> Result<()> {
        self.for_interface(interface)?.set_alternate(interface, alternate)
    }

    fn clear_halt(&self, endpoint: u8) -> Result<()> {
        self.for_endpoints(&[endpoint])?.clear_halt(endpoint)
    }

    fn reset(&self) -> Result<()> {
        self.for_device()?.reset()
    }

    fn alloc_streams(&self, count: u32, endpoints: &[u8]) -> Result<()> {
        self.for_endpoints(endpoints)?.alloc_streams(count, endpoints)
    }

    fn free_streams(&self, endpoints: &[u8]) -> Result<()> {
        self.for_endpoints(endpoints)?.free_streams(endpoints)
    }

    fn kernel_driver_active(&self, interface: u8) -> Result<bool> {
        self.for_interface(interface)?.kernel_driver_active(interface)
    }

    fn detach_kernel_driver(&self, interface: u8) -> Result<()> {
        self.for_interface(interface)?.detach_kernel_driver(interface)
    }

    fn attach_kernel_driver(&self, interface: u8) -> Result<()> {
        self.for_interface(interface)?.attach_kernel_driver(interface)
    }

    fn submit(&self, request: Request) -> Result<Box<dyn Transfer>> {
        self.reach.request(&request)?;
        self.handle.submit(request)
    }
}
