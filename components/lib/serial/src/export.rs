use std::cell::RefCell;
use std::marker::PhantomData;

use self::bindings::exports::usbstack::serial::serial;
use crate::{ControlLines, LineCoding, Port, PortId, PortInfo, Result, Serial};

#[allow(unsafe_code)]
pub mod bindings {
    wit_bindgen::generate!({
        path: ["../../../wit/usb", "../../../wit/serial"],
        inline: "package usbstack:bindings; world serial-export { export usbstack:serial/serial@0.1.0; }",
        with: { "usbstack:serial/types@0.1.0": crate::types, "usbstack:serial/serial@0.1.0": generate },
        pub_export_macro: true,
        export_macro_name: "export_serial_side",
    });
}

/// Exports a [`Serial`](crate::Serial) as the component's `serial`. Each call gets the type's default value.
#[macro_export]
macro_rules! export_serial {
    ($driver:ty) => {
        type SerialExport = $crate::export::Export<$driver>;
        $crate::export::bindings::export_serial_side!(SerialExport with_types_in $crate::export::bindings);
    };
}

pub struct Export<D>(PhantomData<D>);

pub struct ExportedPort<P>(RefCell<P>);

impl<D: Serial + Default + 'static> serial::Guest for Export<D> {
    type Port = ExportedPort<D::Port>;

    fn list_ports(seen: Vec<PortId>, wait_ms: u32) -> Result<Vec<PortInfo>> {
        D::default().list_ports(&seen, wait_ms)
    }

    fn open(id: PortId, timeout_ms: u32) -> Result<serial::Port> {
        Ok(serial::Port::new(ExportedPort(RefCell::new(D::default().open(id, timeout_ms)?))))
    }
}

impl<P: Port + 'static> serial::GuestPort for ExportedPort<P> {
    fn info(&self) -> PortInfo {
        self.0.borrow().info()
    }

    fn set_line_coding(&self, coding: LineCoding) -> Result<()> {
        self.0.borrow_mut().set_line_coding(coding)
    }

    fn set_control_lines(&self, lines: ControlLines) -> Result<()> {
        self.0.borrow_mut().set_control_lines(lines)
    }

    fn read(&self) -> Result<Vec<u8>> {
        self.0.borrow_mut().read()
    }

    fn write(&self, data: Vec<u8>) -> Result<u32> {
        Ok(self.0.borrow_mut().write(&data)? as u32)
    }
}
