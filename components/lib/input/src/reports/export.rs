use std::cell::RefCell;
use std::marker::PhantomData;

use self::bindings::exports::usbstack::input::reports;
use crate::{DeviceId, DeviceInfo, HidDevice, ReportKind, Reports, Result};

#[allow(unsafe_code)]
pub mod bindings {
    bind!(
        "package usbstack:bindings; world reports-export { export usbstack:input/reports@0.1.0; }",
        "usbstack:input/reports@0.1.0",
        pub_export_macro: true,
        export_macro_name: "export_reports_side",
    );
}

/// Exports a [`Reports`](crate::Reports) as the component's `reports`. Each call gets the type's default value.
#[macro_export]
macro_rules! export_reports {
    ($driver:ty) => {
        type ReportsExport = $crate::reports::export::Export<$driver>;
        $crate::reports::export::bindings::export_reports_side!(
            ReportsExport with_types_in $crate::reports::export::bindings
        );
    };
}

pub struct Export<D>(PhantomData<D>);

pub struct ExportedHidDevice<D>(RefCell<D>);

impl<D: Reports + Default + 'static> reports::Guest for Export<D> {
    type HidDevice = ExportedHidDevice<D::Device>;

    fn list_devices(seen: Vec<DeviceId>, wait_ms: u32) -> Result<Vec<DeviceInfo>> {
        D::default().list_devices(&seen, wait_ms)
    }

    fn open(id: DeviceId) -> Result<reports::HidDevice> {
        Ok(reports::HidDevice::new(ExportedHidDevice(RefCell::new(D::default().open(id)?))))
    }
}

impl<D: HidDevice + 'static> reports::GuestHidDevice for ExportedHidDevice<D> {
    fn info(&self) -> DeviceInfo {
        self.0.borrow().info()
    }

    fn name(&self) -> Result<String> {
        self.0.borrow_mut().name()
    }

    fn descriptor(&self) -> Result<Vec<u8>> {
        self.0.borrow_mut().descriptor()
    }

    fn listen(&self, length: u32, timeout_ms: u32) -> Result<()> {
        self.0.borrow_mut().listen(length, timeout_ms)
    }

    fn read(&self) -> Result<Vec<u8>> {
        self.0.borrow_mut().read()
    }

    fn get_report(&self, kind: ReportKind, id: u8, length: u32) -> Result<Vec<u8>> {
        self.0.borrow_mut().get_report(kind, id, length)
    }

    fn set_report(&self, kind: ReportKind, id: u8, report: Vec<u8>) -> Result<()> {
        self.0.borrow_mut().set_report(kind, id, &report)
    }
}
