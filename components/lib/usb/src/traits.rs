use std::time::Duration;

use crate::{ConfigValue, ConfigurationDescriptor, DeviceDescriptor, DeviceLocation, Error, Request, Result};

/// The granted devices, and a clock to pause by.
pub trait Host {
    /// A transfer that has been submitted.
    type Transfer: Transfer;
    /// An open device.
    type Handle: Handle<Transfer = Self::Transfer>;
    /// A device that is listed, and not yet open.
    type Device: Device<Handle = Self::Handle>;

    /// The granted devices that are plugged in now.
    fn devices(&self) -> Result<Vec<Self::Device>>;
    /// Monotonic time since some fixed moment.
    fn now(&self) -> Duration;
    /// Blocks for this long.
    fn pause(&self, duration: Duration);
}

/// A device that is plugged in. Reading its descriptors does not disturb it.
pub trait Device {
    /// This device, open.
    type Handle: Handle;

    /// Its ids and class.
    fn descriptor(&self) -> &DeviceDescriptor;
    /// Its bus, address, port and speed.
    fn location(&self) -> &DeviceLocation;
    /// A configuration by its index, from 0.
    fn configuration(&self, index: u8) -> Result<ConfigurationDescriptor>;
    /// The configuration in use. [`Error::NotFound`] if the device is unconfigured.
    fn active_configuration(&self) -> Result<ConfigurationDescriptor>;
    /// Opens it exclusively: [`Error::Busy`] while another handle is open.
    fn open(&self) -> Result<Self::Handle>;
}

/// An open device, as `device-handle` in the WIT. Dropping it closes it.
pub trait Handle {
    /// A transfer that has been submitted.
    type Transfer: Transfer;

    /// Selects a configuration, or unconfigures the device.
    fn set_configuration(&self, value: ConfigValue) -> Result<()>;
    /// Claims an interface, which must be done before its endpoints are used.
    fn claim_interface(&self, interface: u8) -> Result<()>;
    /// Gives up a claim, and cancels the interface's transfers.
    fn release_interface(&self, interface: u8) -> Result<()>;
    /// Selects an alternate setting of a claimed interface.
    fn set_alternate(&self, interface: u8, alternate: u8) -> Result<()>;
    /// Makes a stalled endpoint usable again.
    fn clear_halt(&self, endpoint: u8) -> Result<()>;
    /// Resets the device's port, which cancels every transfer. The handle stays valid.
    fn reset(&self) -> Result<()>;
    /// Makes stream ids 1 to `count` usable on these SuperSpeed bulk endpoints, or fails.
    fn alloc_streams(&self, count: u32, endpoints: &[u8]) -> Result<()>;
    /// Undoes [`alloc_streams`](Self::alloc_streams).
    fn free_streams(&self, endpoints: &[u8]) -> Result<()>;
    /// Whether a driver of the operating system holds the interface.
    fn kernel_driver_active(&self, interface: u8) -> Result<bool>;
    /// Takes the interface from the operating system's driver, until the device is closed.
    fn detach_kernel_driver(&self, interface: u8) -> Result<()>;
    /// Gives the interface back to the operating system's driver.
    fn attach_kernel_driver(&self, interface: u8) -> Result<()>;
    /// Starts a transfer and returns at once. Transfers on one endpoint and stream finish in order.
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
    /// Blocks until the transfer ends. IN gives the bytes received, and OUT gives none.
    ///
    /// Bytes that arrived before a timeout or a cancel are returned in place of that error.
    fn wait(self) -> Result<Vec<u8>>;
    /// Asks for an early end, which [`wait`](Self::wait) then reports. It does nothing to a transfer that has ended.
    fn cancel(&self) -> Result<()>;

    /// Cancels it, and says whether it was still under way.
    fn cut_short(&self) -> bool {
        // Only a transfer that a cancel has cut short refuses a second.
        self.cancel().is_ok() && self.cancel().is_err()
    }
}
