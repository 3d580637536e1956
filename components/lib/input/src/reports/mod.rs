//! The `reports` interface.

#[doc(hidden)]
pub mod export;
mod import;

pub use import::{ImportedHidDevice, ImportedReports};

use crate::{DeviceId, DeviceInfo, ReportKind, Result};

/// A HID transport. It moves reports as they are on the wire, and parses none.
pub trait Reports {
    /// A HID interface that this transport has opened.
    type Device: HidDevice;

    /// The HID interfaces that are plugged in, but for boot keyboards and mice.
    /// It waits up to `wait_ms` for one that is not in `seen`.
    fn list_devices(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<DeviceInfo>>;
    /// Takes the interface from the operating system's driver.
    fn open(&self, id: DeviceId) -> Result<Self::Device>;
}

/// An open HID interface. Dropping it discards unread reports and gives the interface back.
pub trait HidDevice {
    /// Its place and ids.
    fn info(&self) -> DeviceInfo;
    /// What the device calls itself, or empty. Escape it before printing.
    fn name(&mut self) -> Result<String>;
    /// The report descriptor.
    fn descriptor(&mut self) -> Result<Vec<u8>>;
    /// Starts to collect input reports, of which the longest has `length` bytes. Call it once.
    /// `timeout_ms` is for each read, and 0 waits for ever.
    fn listen(&mut self, length: u32, timeout_ms: u32) -> Result<()>;
    /// The oldest unread input report. It is empty if none came in time.
    fn read(&mut self) -> Result<Vec<u8>>;
    /// Asks for at most `length` bytes of a report. `id` is 0 if the descriptor gives no ids.
    fn get_report(&mut self, kind: ReportKind, id: u8, length: u32) -> Result<Vec<u8>>;
    /// Sends an output or feature report, and returns when the device has taken it.
    fn set_report(&mut self, kind: ReportKind, id: u8, report: &[u8]) -> Result<()>;
}
