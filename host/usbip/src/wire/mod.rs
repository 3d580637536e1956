//! The messages of Linux's `Documentation/usb/usbip_protocol.rst`. Fields are big-endian, but for setup packets.

pub mod change;
pub mod operation;
pub mod status;
pub mod urb;
