//! The `serial` interface for drivers and applications. `wit/serial` is its contract.
//!
//! A driver implements [`Serial`] over the trait of the layer below, so it builds natively too.
//! [`ImportedSerial`] and [`export_serial!`] make it a component.
//!
//! This sends a command, and gives the first bytes of the reply:
//!
//! ```
//! use usbstack_serial::{ControlLines, Port, PortId, Result, Serial};
//!
//! fn ask(driver: &impl Serial, id: PortId, mut command: &[u8]) -> Result<Vec<u8>> {
//!     let mut port = driver.open(id, 1000)?;
//!     port.set_control_lines(ControlLines::DTR | ControlLines::RTS)?;
//!     while !command.is_empty() {
//!         command = &command[port.write(command)?..];
//!     }
//!     port.read()
//! }
//! ```

#![deny(missing_docs)]

#[doc(hidden)]
pub mod export;
mod import;

#[allow(unsafe_code, missing_docs)]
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

/// The result of a call on a serial port.
pub type Result<T> = std::result::Result<T, Error>;

/// The most that one read gives or one write takes.
pub const MAX_CHUNK: usize = 64 << 10;

/// A driver for serial ports, such as CDC ACM's.
pub trait Serial {
    /// A port that this driver has opened.
    type Port: Port;

    /// The ports that are plugged in. It waits up to `wait_ms` for one that is not in `seen`.
    fn list_ports(&self, seen: &[PortId], wait_ms: u32) -> Result<Vec<PortInfo>>;
    /// Takes a port from the operating system's driver, and changes none of its settings.
    /// `timeout_ms` is for each read and write, and 0 waits for ever.
    fn open(&self, id: PortId, timeout_ms: u32) -> Result<Self::Port>;
}

/// An open serial port. Calls block, so move both directions by taking turns with a short timeout.
///
/// A timeout is no error, and it loses and repeats no byte. Dropping the port discards bytes on their way.
pub trait Port {
    /// Its place and ids.
    fn info(&self) -> PortInfo;
    /// Sets the baud rate, data bits, parity and stop bits.
    fn set_line_coding(&mut self, coding: LineCoding) -> Result<()>;
    /// Turns these lines on and the others off.
    fn set_control_lines(&mut self, lines: ControlLines) -> Result<()>;
    /// The next bytes received, at most [`MAX_CHUNK`]. It is empty if none came in time.
    fn read(&mut self) -> Result<Vec<u8>>;
    /// Takes bytes from the start of `data`, and says how many. Offer the rest again.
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
