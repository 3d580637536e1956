//! The `serial` interface for drivers and applications. `wit/serial` is its contract.
//!
//! A driver implements [`Serial`] over the trait of the layer below, so it builds natively too.
//! [`ImportedSerial`] and [`export_serial!`] make it a component.

#[doc(hidden)]
pub mod export;
mod import;

#[allow(unsafe_code)]
mod bindings {
    wit_bindgen::generate!({
        path: ["../../../wit/usb", "../../../wit/serial"],
        inline: "package usbstack:bindings; world serial-import { import usbstack:serial/serial@0.1.0; }",
        with: {
            "usbstack:serial/serial@0.1.0": generate,
            "usbstack:serial/types@0.1.0": generate,
            "usbstack:serial/types@0.1.0/error": crate::Error,
        },
        additional_derives: [PartialEq, Eq],
    });
}

/// The generated `types` interface, for components that name it in their own WIT.
pub mod types {
    pub use crate::Error;
    pub use crate::bindings::usbstack::serial::types::*;
}

pub use import::{ImportedPort, ImportedSerial};
pub use types::{ControlLines, ErrorKind, LineCoding, Parity, PortId, PortInfo, StopBits};

usbstack_class::declare_error!();

pub type Result<T> = std::result::Result<T, Error>;

/// The most that one read gives or one write takes.
pub const MAX_CHUNK: usize = 64 << 10;

pub trait Serial {
    type Port: Port;

    fn list_ports(&self, seen: &[PortId], wait_ms: u32) -> Result<Vec<PortInfo>>;
    fn open(&self, id: PortId, timeout_ms: u32) -> Result<Self::Port>;
}

pub trait Port {
    fn info(&self) -> PortInfo;
    fn set_line_coding(&mut self, coding: LineCoding) -> Result<()>;
    fn set_control_lines(&mut self, lines: ControlLines) -> Result<()>;
    fn read(&mut self) -> Result<Vec<u8>>;
    fn write(&mut self, data: &[u8]) -> Result<usize>;
}

impl From<PortId> for usbstack_class::Place {
    fn from(PortId { bus, address, interface_number }: PortId) -> Self {
        Self { bus, address, interface: interface_number }
    }
}

impl From<usbstack_class::Found> for PortInfo {
    fn from(found: usbstack_class::Found) -> Self {
        let usbstack_class::Place { bus, address, interface } = found.place;
        Self { id: PortId { bus, address, interface_number: interface }, vendor: found.vendor, product: found.product }
    }
}
