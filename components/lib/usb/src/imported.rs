//! The traits, over a component's imports.

use std::time::Duration;

use wasip2::clocks::monotonic_clock;

use crate::bindings::wasi::usb::device::{self, DeviceHandle, UsbDevice};
use crate::bindings::wasi::usb::transfers::await_transfer;
use crate::{
    ConfigValue, ConfigurationDescriptor, Device, DeviceDescriptor, DeviceLocation, Handle, Host, Request, Result,
    Transfer, WasiTransfer,
};

/// The host that a component imports.
#[derive(Clone, Copy, Default)]
pub struct Wasi;

/// A device that [`Wasi`] listed.
pub struct WasiDevice {
    device: UsbDevice,
    descriptor: DeviceDescriptor,
    location: DeviceLocation,
}

impl Host for Wasi {
    type Transfer = WasiTransfer;
    type Handle = DeviceHandle;
    type Device = WasiDevice;

    fn devices(&self) -> Result<Vec<WasiDevice>> {
        device::init()?;
        let devices = device::list_devices()?.into_iter();
        Ok(devices.map(|(device, descriptor, location)| WasiDevice { device, descriptor, location }).collect())
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(monotonic_clock::now())
    }

    fn pause(&self, duration: Duration) {
        monotonic_clock::subscribe_duration(duration.as_nanos() as u64).block();
    }
}

impl Device for WasiDevice {
    type Handle = DeviceHandle;

    fn descriptor(&self) -> &DeviceDescriptor {
        &self.descriptor
    }

    fn location(&self) -> &DeviceLocation {
        &self.location
    }

    fn configuration(&self, index: u8) -> Result<ConfigurationDescriptor> {
        self.device.get_configuration_descriptor(index)
    }

    fn active_configuration(&self) -> Result<ConfigurationDescriptor> {
        self.device.get_active_configuration_descriptor()
    }

    fn open(&self) -> Result<DeviceHandle> {
        self.device.open()
    }
}

impl Handle for DeviceHandle {
    type Transfer = WasiTransfer;

    fn set_configuration(&self, value: ConfigValue) -> Result<()> {
        self.set_configuration(value)
    }

    fn claim_interface(&self, interface: u8) -> Result<()> {
        self.claim_interface(interface)
    }

    fn release_interface(&self, interface: u8) -> Result<()> {
        self.release_interface(interface)
    }

    fn set_alternate(&self, interface: u8, alternate: u8) -> Result<()> {
        self.set_interface_altsetting(interface, alternate)
    }

    fn clear_halt(&self, endpoint: u8) -> Result<()> {
        self.clear_halt(endpoint)
    }

    fn reset(&self) -> Result<()> {
        self.reset_device()
    }

    fn alloc_streams(&self, count: u32, endpoints: &[u8]) -> Result<()> {
        self.alloc_streams(count, endpoints)
    }

    fn free_streams(&self, endpoints: &[u8]) -> Result<()> {
        self.free_streams(endpoints)
    }

    fn kernel_driver_active(&self, interface: u8) -> Result<bool> {
        self.kernel_driver_active(interface)
    }

    fn detach_kernel_driver(&self, interface: u8) -> Result<()> {
        self.detach_kernel_driver(interface)
    }

    fn attach_kernel_driver(&self, interface: u8) -> Result<()> {
        self.attach_kernel_driver(interface)
    }

    fn submit(&self, request: Request<'_>) -> Result<WasiTransfer> {
        let transfer = self.new_transfer(request.kind, request.setup, request.length, request.options)?;
        transfer.submit_transfer(request.data)?;
        Ok(transfer)
    }
}

impl Transfer for WasiTransfer {
    fn wait(self) -> Result<Vec<u8>> {
        await_transfer(self)
    }

    fn cancel(&self) -> Result<()> {
        self.cancel_transfer()
    }
}
