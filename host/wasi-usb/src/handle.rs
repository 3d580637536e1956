//! Open devices.

use std::sync::{Arc, Mutex};

use usbstack_backend::{Error, Handle, Result};
use wasmtime::component::Resource;

use crate::control::lock;
use crate::transfer::Transfer;
use crate::wit::configuration::ConfigValue;
use crate::wit::device::HostDeviceHandle;
use crate::wit::transfers::{TransferOptions, TransferSetup, TransferType};
use crate::{Reply, UsbControl, UsbCtxView, convert, reply};

/// A device has at most 15 endpoints each way besides the control pipe.
const MAX_ENDPOINTS: usize = 30;

/// An open device, until it is closed. Unsubmitted transfers point here but do not keep it open.
pub(crate) struct Slot(Mutex<Option<Box<dyn Handle>>>);

impl Slot {
    pub(crate) fn with<T>(&self, call: impl FnOnce(&dyn Handle) -> Result<T>) -> Result<T> {
        call(lock(&self.0).as_deref().ok_or(Error::InvalidParam)?)
    }

    pub(crate) fn close(&self) {
        *lock(&self.0) = None;
    }
}

pub struct DeviceHandle(Arc<Slot>);

impl DeviceHandle {
    pub(crate) fn new(handle: Box<dyn Handle>, control: &UsbControl) -> Self {
        let slot = Arc::new(Slot(Mutex::new(Some(handle))));
        control.track(&slot);
        Self(slot)
    }
}

impl Drop for DeviceHandle {
    fn drop(&mut self) {
        self.0.close();
    }
}

type This = Resource<DeviceHandle>;

impl UsbCtxView<'_> {
    fn on<T>(&self, handle: This, call: impl FnOnce(&dyn Handle) -> Result<T>) -> Reply<T> {
        reply(self.table.get(&handle)?.0.with(call))
    }
}

fn bounded(endpoints: &[u8]) -> Result<&[u8]> {
    if (1..=MAX_ENDPOINTS).contains(&endpoints.len()) { Ok(endpoints) } else { Err(Error::InvalidParam) }
}

impl HostDeviceHandle for UsbCtxView<'_> {
    fn get_configuration(&mut self, this: This) -> Reply<u8> {
        self.on(this, |handle| handle.configuration())
    }

    fn set_configuration(&mut self, this: This, value: ConfigValue) -> Reply<()> {
        self.on(this, |handle| handle.set_configuration(convert::configuration_value(value)))
    }

    fn claim_interface(&mut self, this: This, interface: u8) -> Reply<()> {
        self.on(this, |handle| handle.claim_interface(interface))
    }

    fn release_interface(&mut self, this: This, interface: u8) -> Reply<()> {
        self.on(this, |handle| handle.release_interface(interface))
    }

    fn set_interface_altsetting(&mut self, this: This, interface: u8, alternate: u8) -> Reply<()> {
        self.on(this, |handle| handle.set_alternate(interface, alternate))
    }

    fn clear_halt(&mut self, this: This, endpoint: u8) -> Reply<()> {
        self.on(this, |handle| handle.clear_halt(endpoint))
    }

    fn reset_device(&mut self, this: This) -> Reply<()> {
        self.on(this, |handle| handle.reset())
    }

    fn alloc_streams(&mut self, this: This, count: u32, endpoints: Vec<u8>) -> Reply<()> {
        self.on(this, |handle| handle.alloc_streams(count, bounded(&endpoints)?))
    }

    fn free_streams(&mut self, this: This, endpoints: Vec<u8>) -> Reply<()> {
        self.on(this, |handle| handle.free_streams(bounded(&endpoints)?))
    }

    fn kernel_driver_active(&mut self, this: This, interface: u8) -> Reply<bool> {
        self.on(this, |handle| handle.kernel_driver_active(interface))
    }

    fn detach_kernel_driver(&mut self, this: This, interface: u8) -> Reply<()> {
        self.on(this, |handle| handle.detach_kernel_driver(interface))
    }

    fn attach_kernel_driver(&mut self, this: This, interface: u8) -> Reply<()> {
        self.on(this, |handle| handle.attach_kernel_driver(interface))
    }

    fn new_transfer(
        &mut self,
        this: This,
        kind: TransferType,
        setup: TransferSetup,
        length: u32,
        options: TransferOptions,
    ) -> Reply<Resource<Transfer>> {
        let slot = self.table.get(&this)?.0.clone();
        reply(slot.with(|_| Ok(())).and_then(|()| self.prepare(slot, kind, setup, length, options)))
    }

    fn close(&mut self, this: This) -> wasmtime::Result<()> {
        self.table.get(&this)?.0.close();
        Ok(())
    }

    fn drop(&mut self, this: This) -> wasmtime::Result<()> {
        self.take_back(this).map(drop)
    }
}
