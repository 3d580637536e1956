//! The trait that every source of USB devices implements: libusb, USB/IP and the emulator.
//!
//! A back end moves bytes and enforces no policy. Grants, limits and hotplug events are built on top of it.

pub mod descriptor;
mod settings;
mod transfer;
mod wit;

use std::sync::Arc;

pub use descriptor::{Configuration, DeviceDescriptor, Interface};
pub use settings::Settings;
pub use transfer::{Completion, Packet, Request, Setup, SetupPacket, Transfer, TransferKind};

/// The causes that WASI USB can report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("input/output error")]
    Io,
    #[error("invalid request")]
    InvalidParam,
    #[error("permission denied")]
    Access,
    #[error("the device was unplugged")]
    NoDevice,
    #[error("not found")]
    NotFound,
    #[error("in use by another program")]
    Busy,
    #[error("timed out")]
    Timeout,
    #[error("the device sent too much")]
    Overflow,
    #[error("the endpoint stalled")]
    Pipe,
    #[error("cancelled")]
    Interrupted,
    #[error("out of memory for transfers")]
    NoMem,
    #[error("not supported")]
    NotSupported,
    #[error("unknown USB error")]
    Other,
}

pub type Result<T> = std::result::Result<T, Error>;

pub trait Backend: Send + Sync {
    /// What is plugged in now, in a stable order. It is polled for hotplug, so it must not disturb any device.
    fn devices(&self) -> Result<Vec<Arc<dyn Device>>>;
}

pub trait Device: Send + Sync {
    fn info(&self) -> &DeviceInfo;
    /// By index, from 0. `NotFound` past the last.
    fn configuration(&self, index: u8) -> Result<Configuration>;
    /// `NotFound` if the device is unconfigured.
    fn active_configuration(&self) -> Result<Configuration>;
    fn open(&self) -> Result<Box<dyn Handle>>;
}

/// An open device.
///
/// Dropping it cancels its transfers and waits for them, releases its interfaces, and attaches the kernel
/// drivers that it detached. Transfers may outlive it: those that had finished keep their results.
pub trait Handle: Send + Sync {
    /// The active `bConfigurationValue`, or 0.
    fn configuration(&self) -> Result<u8>;
    /// `None` unconfigures the device.
    fn set_configuration(&self, value: Option<u8>) -> Result<()>;
    fn claim_interface(&self, interface: u8) -> Result<()>;
    fn release_interface(&self, interface: u8) -> Result<()>;
    fn set_alternate(&self, interface: u8, alternate: u8) -> Result<()>;
    fn clear_halt(&self, endpoint: u8) -> Result<()>;
    fn reset(&self) -> Result<()>;
    /// Makes all of stream ids 1 to `count` usable, or fails.
    fn alloc_streams(&self, count: u32, endpoints: &[u8]) -> Result<()>;
    fn free_streams(&self, endpoints: &[u8]) -> Result<()>;
    fn kernel_driver_active(&self, interface: u8) -> Result<bool>;
    fn detach_kernel_driver(&self, interface: u8) -> Result<()>;
    fn attach_kernel_driver(&self, interface: u8) -> Result<()>;
    /// Starts a transfer without waiting. Those on one endpoint and stream finish in order.
    fn submit(&self, request: Request) -> Result<Box<dyn Transfer>>;
}

/// One plugging-in of one device: after a replug the address differs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceInfo {
    pub descriptor: DeviceDescriptor,
    pub bus: u8,
    pub address: u8,
    /// The port on each hub, from the root down. Empty for a root hub.
    pub ports: Vec<u8>,
    pub speed: Speed,
}

impl DeviceInfo {
    /// The vendor and product ids.
    pub fn id(&self) -> (u16, u16) {
        (self.descriptor.vendor_id.get(), self.descriptor.product_id.get())
    }

    /// Where it is plugged in, as Linux and usbip write it: `1-2.4`, or `1-0` for a root hub.
    pub fn bus_id(&self) -> String {
        let ports: Vec<_> = self.ports.iter().map(u8::to_string).collect();
        format!("{}-{}", self.bus, if ports.is_empty() { "0".into() } else { ports.join(".") })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Speed {
    Unknown,
    Low,
    Full,
    High,
    Super,
    SuperPlus,
    SuperPlusX2,
}
