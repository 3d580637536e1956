//! The trait that every source of USB devices implements: libusb, USB/IP and the emulator.
//!
//! A back end moves bytes and enforces no policy. Grants, limits and hotplug events are built on top of it.

#![deny(missing_docs)]

pub mod descriptor;
mod forward;
mod resuming;
mod settings;
mod transfer;
mod wit;

use std::sync::Arc;

pub use descriptor::{Configuration, DeviceDescriptor, Interface};
pub use resuming::Resuming;
pub use settings::Settings;
pub use transfer::{Completion, Packet, Request, Setup, SetupPacket, Transfer, TransferKind};

/// The causes that WASI USB can report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The bus or the device failed, with no better cause known.
    #[error("input/output error")]
    Io,
    /// The request is malformed.
    #[error("invalid request")]
    InvalidParam,
    /// The operating system does not let this user open the device.
    #[error("permission denied")]
    Access,
    /// The device was unplugged.
    #[error("the device was unplugged")]
    NoDevice,
    /// There is no such configuration, interface or endpoint, or it is not claimed.
    #[error("not found")]
    NotFound,
    /// Another program or a kernel driver holds the device or interface.
    #[error("in use by another program")]
    Busy,
    /// The transfer did not end in time.
    #[error("timed out")]
    Timeout,
    /// The device sent more than was asked for.
    #[error("the device sent too much")]
    Overflow,
    /// The endpoint stalled.
    #[error("the endpoint stalled")]
    Pipe,
    /// The transfer was cancelled.
    #[error("cancelled")]
    Interrupted,
    /// No more memory can be had for transfers.
    #[error("out of memory for transfers")]
    NoMem,
    /// This back end or system cannot do that.
    #[error("not supported")]
    NotSupported,
    /// Any other cause.
    #[error("unknown USB error")]
    Other,
}

/// The result of a call on a back end.
pub type Result<T> = std::result::Result<T, Error>;

/// A source of USB devices.
pub trait Backend: Send + Sync {
    /// What is plugged in now, in a stable order. It is polled for hotplug, so it must not disturb any device.
    fn devices(&self) -> Result<Vec<Arc<dyn Device>>>;
}

/// A device that is plugged in. Reading its descriptors does not disturb it.
pub trait Device: Send + Sync {
    /// Its ids, place and speed.
    fn info(&self) -> &DeviceInfo;
    /// By index, from 0. `NotFound` past the last.
    fn configuration(&self, index: u8) -> Result<Configuration>;
    /// `NotFound` if the device is unconfigured.
    fn active_configuration(&self) -> Result<Configuration>;
    /// Opens it for transfers.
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
    /// Claims an interface, which must be done before its endpoints are used.
    fn claim_interface(&self, interface: u8) -> Result<()>;
    /// Gives up a claim, and cancels the interface's transfers.
    fn release_interface(&self, interface: u8) -> Result<()>;
    /// Selects an alternate setting of a claimed interface.
    fn set_alternate(&self, interface: u8, alternate: u8) -> Result<()>;
    /// Makes a stalled endpoint usable again.
    fn clear_halt(&self, endpoint: u8) -> Result<()>;
    /// Resets the device's port, which cancels every transfer. The handle stays valid.
    /// Where the system cannot reset a port, it still cancels them, and gives `NotSupported`.
    fn reset(&self) -> Result<()>;
    /// Makes all of stream ids 1 to `count` usable, or fails.
    fn alloc_streams(&self, count: u32, endpoints: &[u8]) -> Result<()>;
    /// Undoes [`alloc_streams`](Self::alloc_streams).
    fn free_streams(&self, endpoints: &[u8]) -> Result<()>;
    /// Whether a driver of the operating system holds the interface.
    fn kernel_driver_active(&self, interface: u8) -> Result<bool>;
    /// Takes the interface from the operating system's driver, until the handle is dropped.
    fn detach_kernel_driver(&self, interface: u8) -> Result<()>;
    /// Gives the interface back to the operating system's driver.
    fn attach_kernel_driver(&self, interface: u8) -> Result<()>;
    /// Starts a transfer without waiting. Those on one endpoint and stream finish in order.
    fn submit(&self, request: Request) -> Result<Box<dyn Transfer>>;
}

/// One plugging-in of one device: after a replug the address differs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceInfo {
    /// The device's ids and class.
    pub descriptor: DeviceDescriptor,
    /// The bus number.
    pub bus: u8,
    /// The device's address on that bus.
    pub address: u8,
    /// The port on each hub, from the root down. Empty for a root hub.
    pub ports: Vec<u8>,
    /// The speed that it runs at.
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

/// A signalling rate, ordered from slow to fast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Speed {
    /// The system does not say.
    Unknown,
    /// 1.5 Mbit/s.
    Low,
    /// 12 Mbit/s.
    Full,
    /// 480 Mbit/s.
    High,
    /// 5 Gbit/s.
    Super,
    /// 10 Gbit/s.
    SuperPlus,
    /// 20 Gbit/s.
    SuperPlusX2,
}
