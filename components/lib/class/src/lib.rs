//! Helpers for writing a class driver: finding an interface, claiming it and keeping reads queued.
//!
//! The names of class codes are in `usbstack-classes`.

#![deny(missing_docs)]

mod descriptors;
mod failure;
mod link;
mod reader;
mod scan;

pub use descriptors::descriptors_of;
pub use failure::{Doing, Failure};
pub use link::Link;
pub use reader::Reader;
pub use scan::{Filter, Found, Place, list, list_where};
pub use usbstack_usb as usb;

/// Bytes in one packet of this endpoint (USB 2.0, 9.6.6). Never 0, whatever the device claims.
pub fn packet_size(endpoint: &usb::EndpointDescriptor) -> u32 {
    u32::from(endpoint.max_packet_size & 0x7ff).max(1)
}
