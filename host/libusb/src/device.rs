//! A listed device, and the moments around its arrival and departure when the system's answers mislead.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rusb::{Context, UsbContext};
use usbstack_backend::{self as backend, Configuration, DeviceDescriptor, DeviceInfo, Error, Result, Resuming, Speed};

use crate::descriptor;
use crate::error::from_rusb;
use crate::events::Events;
use crate::handle::Handle;

pub type Usb = rusb::Device<Context>;

/// Linux announces a device before it has configured it, and before udev has set its permissions.
const ARRIVAL_TIME: Duration = Duration::from_secs(1);
/// Transfers to an unplugged device fail as bus errors until its hub reports, which can take 256 ms.
const DEPARTURE_TIME: Duration = Duration::from_millis(400);
const RETRY_PAUSE: Duration = Duration::from_millis(10);
/// USB 3.2, 9.6.1: `bMaxPacketSize0` is this exponent from SuperSpeed up, and a size of 8 to 64 below that.
const SUPERSPEED_PACKET_SIZE0: u8 = 9;

pub struct Device {
    pub info: DeviceInfo,
    usb: Usb,
    events: Arc<Events>,
    /// `None` if it was there from the start.
    arrived: Option<Instant>,
}

impl Device {
    pub fn new(usb: Usb, events: Arc<Events>, arrived: Option<Instant>) -> Result<Self> {
        let descriptor = descriptor::device(&usb)?;
        let info = DeviceInfo {
            descriptor,
            bus: usb.bus_number(),
            address: usb.address(),
            ports: usb.port_numbers().map_err(from_rusb)?,
            speed: speed(usb.speed(), &descriptor),
        };
        Ok(Self { info, usb, events, arrived })
    }

    pub fn is(&self, usb: &Usb) -> bool {
        self.usb.as_raw() == usb.as_raw()
    }

    /// Tries again while the device is new and `attempt` fails with `early`.
    fn once_settled<T>(&self, early: Error, attempt: impl Fn() -> Result<T>) -> Result<T> {
        loop {
            match attempt() {
                Err(error) if error == early && self.arrived.is_some_and(|time| time.elapsed() < ARRIVAL_TIME) => {
                    std::thread::sleep(RETRY_PAUSE);
                }
                result => return result,
            }
        }
    }
}

impl backend::Device for Device {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn configuration(&self, index: u8) -> Result<Configuration> {
        descriptor::configuration(&self.usb, Some(index))
    }

    fn active_configuration(&self) -> Result<Configuration> {
        self.once_settled(Error::NotFound, || descriptor::configuration(&self.usb, None))
    }

    fn open(&self) -> Result<Box<dyn backend::Handle>> {
        let open = self.once_settled(Error::Access, || self.usb.open().map_err(from_rusb))?;
        let handle = Handle::new(open, self.info.bus_id(), self.events.clone());
        Ok(if cfg!(target_vendor = "apple") { Box::new(Resuming::new(handle)?) } else { Box::new(handle) })
    }
}

fn speed(reported: rusb::Speed, descriptor: &DeviceDescriptor) -> Speed {
    match reported {
        rusb::Speed::Low => Speed::Low,
        rusb::Speed::Full => Speed::Full,
        rusb::Speed::High => Speed::High,
        rusb::Speed::Super => Speed::Super,
        rusb::Speed::SuperPlus => Speed::SuperPlus,
        // libusb has no name for 20 Gb/s, and UAS must know that such a drive needs streams.
        _ if descriptor.max_packet_size0 == SUPERSPEED_PACKET_SIZE0 => Speed::Super,
        _ => Speed::Unknown,
    }
}

/// Whether a bus error at `failed` was an unplug. It blocks until that is known.
pub fn was_unplugged(usb: &Usb, failed: Instant) -> bool {
    loop {
        if usb.context().devices().is_ok_and(|listed| listed.iter().all(|other| other.as_raw() != usb.as_raw())) {
            return true;
        }
        if failed.elapsed() > DEPARTURE_TIME {
            return false;
        }
        std::thread::sleep(RETRY_PAUSE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_speed_that_libusb_cannot_name_is_super_if_the_descriptor_shows_it() {
        let unnamed = |max_packet_size0| {
            speed(rusb::Speed::Unknown, &DeviceDescriptor { max_packet_size0, ..Default::default() })
        };
        assert_eq!([9, 8, 64].map(unnamed), [Speed::Super, Speed::Unknown, Speed::Unknown]);
    }
}
