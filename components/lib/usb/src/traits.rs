use std::time::Duration;

use crate::{ConfigValue, ConfigurationDescriptor, DeviceDescriptor, DeviceLocation, Error, Request, Result};

/// The granted devices, and a clock to pause by.
pub trait Host {
    type Transfer: Transfer;
    type Handle: Handle<Transfer = Self::Transfer>;
    type Device: Device<Handle = Self::Handle>;

    fn devices(&self) -> Result<Vec<Self::Device>>;
    /// Monotonic time since some fixed moment.
    fn now(&self) -> Duration;
    fn pause(&self, duration: Duration);
}

pub trait Device {
    type Handle: Handle;

    fn descriptor(&self) -> &DeviceDescriptor;
    fn location(&self) -> &DeviceLocation;
    fn configuration(&self, index: u8) -> Result<ConfigurationDescriptor>;
    fn active_configuration(&self) -> Result<ConfigurationDescriptor>;
    fn open(&self) -> Result<Self::Handle>;
}

/// An open device, as `device-handle` in the WIT. Dropping it closes it.
pub trait Handle {
    type Transfer: Transfer;

    fn set_configuration(&self, value: ConfigValue) -> Result<()>;
    fn claim_interface(&self, interface: u8) -> Result<()>;
    fn release_interface(&self, interface: u8) -> Result<()>;
    fn set_alternate(&self, interface: u8, alternate: u8) -> Result<()>;
    fn clear_halt(&self, endpoint: u8) -> Result<()>;
    fn reset(&self) -> Result<()>;
    fn alloc_streams(&self, count: u32, endpoints: &[u8]) -> Result<()>;
    fn free_streams(&self, endpoints: &[u8]) -> Result<()>;
    fn kernel_driver_active(&self, interface: u8) -> Result<bool>;
    fn detach_kernel_driver(&self, interface: u8) -> Result<()>;
    fn attach_kernel_driver(&self, interface: u8) -> Result<()>;
    fn submit(&self, request: Request<'_>) -> Result<Self::Transfer>;

    /// Submits and waits.
    fn transfer(&self, request: Request<'_>) -> Result<Vec<u8>> {
        self.submit(request)?.wait()
    }

    /// Claims an interface, detaching the kernel's driver if it has one. Closing gives it back.
    fn take_interface(&self, interface: u8) -> Result<()> {
        match self.kernel_driver_active(interface) {
            Ok(true) => self.detach_kernel_driver(interface)?,
            // Windows has no such notion.
            Ok(false) | Err(Error::NotSupported) => {}
            Err(error) => return Err(error),
        }
        self.claim_interface(interface)
    }
}

/// A submitted transfer. Dropping it cancels it.
pub trait Transfer {
    /// As `await-transfer` in the WIT.
    fn wait(self) -> Result<Vec<u8>>;
    fn cancel(&self) -> Result<()>;
}
