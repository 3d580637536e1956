//! Devices with no purpose but to exercise a host, after Linux's test gadgets.

mod isochronous;
mod loopback;
mod source_sink;

use usbstack_backend::Speed;

use crate::Descriptors;

pub use isochronous::{Isochronous, Stream};
pub use loopback::Loopback;
pub use source_sink::SourceSink;

/// Every gadget's IN endpoint.
pub const IN: u8 = 0x81;
/// Every gadget's OUT endpoint.
pub const OUT: u8 = 0x02;

const VENDOR_CLASS: [u8; 3] = [0xff, 0, 0];
const BULK_PACKET: usize = 512;

/// A high-speed device, up to its first interface.
fn describe(product: u16, name: &str) -> Descriptors {
    Descriptors::new(Speed::High, 0x1209, product).names("usbstack", name, "1").interface(0, 0, VENDOR_CLASS)
}
