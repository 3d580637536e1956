//! Which chip a device has. Its product id can be programmed, but its `bcdDevice` cannot.

use usbstack_serial::{ErrorKind, Result};
use usbstack_usb::DeviceDescriptor;

#[derive(Clone, Copy)]
pub struct Model {
    pub name: &'static str,
    pub generation: Generation,
    /// Whether requests name a port.
    pub has_channels: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Generation {
    /// Its divisors have only four fractions.
    First,
    FullSpeed,
    /// It has a second, faster clock.
    HighSpeed,
}

impl Model {
    pub fn of(device: &DeviceDescriptor, has_latency_timer: impl FnOnce() -> Result<bool>) -> Result<Self> {
        use Generation::*;
        let (name, generation, has_channels) = match device.device_version_bcd {
            // An FT232B with no serial number passes for its predecessor, which lacks that timer.
            0x0200 if device.serial_number_index != 0 || !has_latency_timer()? => ("FT232A", First, false),
            0x0200 | 0x0400 => ("FT232B", FullSpeed, false),
            0x0500 => ("FT2232C", FullSpeed, true),
            0x0600 => ("FT232R", FullSpeed, false),
            0x0700 | 0x2800 | 0x3000 => ("FT2232H", HighSpeed, true),
            0x0800 | 0x2900 | 0x3100 | 0x3600 => ("FT4232H", HighSpeed, true),
            0x0900 | 0x3200 | 0x3300 => ("FT232H", HighSpeed, true),
            0x1000 => ("FT-X", FullSpeed, true),
            other => {
                let message = format!("{} is an FTDI chip of unknown version {other:04x}", device.id());
                return Err(ErrorKind::Unsupported.because(message));
            }
        };
        Ok(Self { name, generation, has_channels })
    }

    /// That of the generation's largest chip.
    pub fn send_buffer(self) -> u32 {
        if self.generation == Generation::HighSpeed { 4096 } else { 512 }
    }
}
