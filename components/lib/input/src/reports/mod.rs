//! The `reports` interface.

#[doc(hidden)]
pub mod export;
mod import;

pub use import::{ImportedHidDevice, ImportedReports};

use crate::{DeviceId, DeviceInfo, ReportKind, Result};

pub trait Reports {
    type Device: HidDevice;

    fn list_devices(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<DeviceInfo>>;
    fn open(&self, id: DeviceId) -> Result<Self::Device>;
}

pub trait HidDevice {
    fn info(&self) -> DeviceInfo;
    fn name(&mut self) -> Result<String>;
    fn descriptor(&mut self) -> Result<Vec<u8>>;
    fn listen(&mut self, length: u32, timeout_ms: u32) -> Result<()>;
    fn read(&mut self) -> Result<Vec<u8>>;
    fn get_report(&mut self, kind: ReportKind, id: u8, length: u32) -> Result<Vec<u8>>;
    fn set_report(&mut self, kind: ReportKind, id: u8, report: &[u8]) -> Result<()>;
}
