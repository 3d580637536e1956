use self::bindings::usbstack::input::reports;
use crate::{DeviceId, DeviceInfo, HidDevice, ReportKind, Reports, Result};

#[allow(unsafe_code)]
mod bindings {
    bind!(
        "package usbstack:bindings; world reports-import { import usbstack:input/reports@0.1.0; }",
        "usbstack:input/reports@0.1.0"
    );
}

/// The `reports` that a component imports.
#[derive(Clone, Copy, Default)]
pub struct ImportedReports;

/// A device that [`ImportedReports`] opened.
pub struct ImportedHidDevice(reports::HidDevice);

impl Reports for ImportedReports {
    type Device = ImportedHidDevice;

    fn list_devices(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<DeviceInfo>> {
        reports::list_devices(seen, wait_ms)
    }

    fn open(&self, id: DeviceId) -> Result<ImportedHidDevice> {
        reports::open(id).map(ImportedHidDevice)
    }
}

impl HidDevice for ImportedHidDevice {
    fn info(&self) -> DeviceInfo {
        self.0.info()
    }

    fn name(&mut self) -> Result<String> {
        self.0.name()
    }

    fn descriptor(&mut self) -> Result<Vec<u8>> {
        self.0.descriptor()
    }

    fn listen(&mut self, length: u32, timeout_ms: u32) -> Result<()> {
        self.0.listen(length, timeout_ms)
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        self.0.read()
    }

    fn get_report(&mut self, kind: ReportKind, id: u8, length: u32) -> Result<Vec<u8>> {
        self.0.get_report(kind, id, length)
    }

    fn set_report(&mut self, kind: ReportKind, id: u8, report: &[u8]) -> Result<()> {
        self.0.set_report(kind, id, report)
    }
}
