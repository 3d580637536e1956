//! Runs drivers natively, straight on a back end, for tests and for the benchmarks' baseline.
//! There is no sandbox here, and no grants or limits.

#![deny(missing_docs)]

mod convert {
    use usbstack_usb::{Error as LibusbError, *};
    usbstack_backend::wit_conversions!();
}

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use usbstack_backend as backend;
use usbstack_usb::{self as usb, ConfigValue, ConfigurationDescriptor, DeviceDescriptor, DeviceLocation, Result};

use convert::error;

/// A driver's [`usb::Host`].
#[derive(Clone)]
pub struct Native {
    backend: Arc<dyn backend::Backend>,
    start: Instant,
}

/// A device that [`Native`] listed.
pub struct Device {
    device: Arc<dyn backend::Device>,
    descriptor: DeviceDescriptor,
    location: DeviceLocation,
}

/// An open device. Dropping it closes it.
pub struct Handle(Box<dyn backend::Handle>);

/// A submitted transfer. Dropping it cancels it.
pub struct Transfer {
    running: Box<dyn backend::Transfer>,
    /// A cancel came before its end.
    cancelled: Cell<bool>,
}

impl Native {
    /// Offers every device of the back end, with no grants and no limits.
    pub fn new(backend: Arc<dyn backend::Backend>) -> Self {
        Self { backend, start: Instant::now() }
    }
}

impl usb::Host for Native {
    type Transfer = Transfer;
    type Handle = Handle;
    type Device = Device;

    fn devices(&self) -> Result<Vec<Device>> {
        let devices = self.backend.devices().map_err(error)?.into_iter().map(|device| Device {
            descriptor: convert::device(&device.info().descriptor),
            location: convert::location(device.info()),
            device,
        });
        Ok(devices.collect())
    }

    fn now(&self) -> Duration {
        self.start.elapsed()
    }

    fn pause(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}

impl usb::Device for Device {
    type Handle = Handle;

    fn descriptor(&self) -> &DeviceDescriptor {
        &self.descriptor
    }

    fn location(&self) -> &DeviceLocation {
        &self.location
    }

    fn configuration(&self, index: u8) -> Result<ConfigurationDescriptor> {
        self.device.configuration(index).map(convert::configuration).map_err(error)
    }

    fn active_configuration(&self) -> Result<ConfigurationDescriptor> {
        self.device.active_configuration().map(convert::configuration).map_err(error)
    }

    fn open(&self) -> Result<Handle> {
        self.device.open().map(Handle).map_err(error)
    }
}

impl usb::Handle for Handle {
    type Transfer = Transfer;

    fn set_configuration(&self, value: ConfigValue) -> Result<()> {
        self.0.set_configuration(convert::configuration_value(value)).map_err(error)
    }

    fn claim_interface(&self, interface: u8) -> Result<()> {
        self.0.claim_interface(interface).map_err(error)
    }

    fn release_interface(&self, interface: u8) -> Result<()> {
        self.0.release_interface(interface).map_err(error)
    }

    fn set_alternate(&self, interface: u8, alternate: u8) -> Result<()> {
        self.0.set_alternate(interface, alternate).map_err(error)
    }

    fn clear_halt(&self, endpoint: u8) -> Result<()> {
        self.0.clear_halt(endpoint).map_err(error)
    }

    fn reset(&self) -> Result<()> {
        self.0.reset().map_err(error)
    }

    fn alloc_streams(&self, count: u32, endpoints: &[u8]) -> Result<()> {
        self.0.alloc_streams(count, endpoints).map_err(error)
    }

    fn free_streams(&self, endpoints: &[u8]) -> Result<()> {
        self.0.free_streams(endpoints).map_err(error)
    }

    fn kernel_driver_active(&self, interface: u8) -> Result<bool> {
        self.0.kernel_driver_active(interface).map_err(error)
    }

    fn detach_kernel_driver(&self, interface: u8) -> Result<()> {
        self.0.detach_kernel_driver(interface).map_err(error)
    }

    fn attach_kernel_driver(&self, interface: u8) -> Result<()> {
        self.0.attach_kernel_driver(interface).map_err(error)
    }

    fn submit(&self, request: usb::Request<'_>) -> Result<Transfer> {
        let mut converted = convert::request(request.kind, request.setup, request.length, request.options);
        if !converted.is_in() {
            converted.data = request.data.to_vec();
        }
        Ok(Transfer { running: self.0.submit(converted).map_err(error)?, cancelled: Cell::new(false) })
    }
}

impl usb::Transfer for Transfer {
    fn wait(self) -> Result<Vec<u8>> {
        self.running.wait().into_result().map_err(error)
    }

    fn cancel(&self) -> Result<()> {
        if self.cancelled.get() {
            return Err(usb::Error::NotFound);
        }
        self.cancelled.set(self.running.is_pending());
        self.running.cancel();
        Ok(())
    }
}
