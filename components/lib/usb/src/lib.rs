//! WASI USB for drivers.
//!
//! A driver is generic over [`Host`]. In a component that is [`Wasi`]; natively it is a back end.
//!
//! This reads a packet from a device's first bulk IN endpoint:
//!
//! ```
//! use usbstack_usb::{Device, Error, Handle, Host, Request, Result, TransferType};
//!
//! fn read_packet(host: &impl Host, vendor: u16) -> Result<Vec<u8>> {
//!     let mut devices = host.devices()?.into_iter();
//!     let device = devices.find(|device| device.descriptor().vendor_id == vendor).ok_or(Error::NoDevice)?;
//!     let configuration = device.active_configuration()?;
//!     let interface = configuration.interfaces.first().ok_or(Error::NotFound)?;
//!     let endpoint = interface.endpoint_in(TransferType::Bulk).ok_or(Error::NotFound)?;
//!
//!     let handle = device.open()?;
//!     handle.take_interface(interface.interface_number)?;
//!     let request = Request::read(TransferType::Bulk, endpoint.endpoint_address, endpoint.max_packet_size.into());
//!     handle.transfer(request.timeout_ms(1000))
//! }
//! ```

#![deny(missing_docs)]

mod imported;
mod request;
mod strings;
mod traits;

/// The generated bindings, for components that use WASI USB directly or name its types in their own WIT.
#[allow(unsafe_code, missing_docs)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit/usb",
        world: "imports",
        additional_derives: [PartialEq, Eq],
    });
}

pub use bindings::wasi::usb::{
    configuration::ConfigValue,
    descriptors::{ConfigurationDescriptor, DeviceDescriptor, EndpointDescriptor, InterfaceDescriptor},
    device::{DeviceLocation, UsbSpeed},
    errors::LibusbError as Error,
    transfers::{Transfer as WasiTransfer, TransferOptions, TransferSetup, TransferType},
};
pub use imported::{Wasi, WasiDevice};
pub use request::Request;
pub use strings::Strings;
pub use traits::{Device, Handle, Host, Transfer};

/// The result of a USB call.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// The cause, in words for a message.
    pub fn cause(self) -> &'static str {
        match self {
            Self::Io => "input/output error",
            Self::InvalidParam => "invalid request",
            Self::Access => "permission denied",
            Self::NoDevice => "the device was unplugged",
            Self::NotFound => "no such interface or endpoint",
            Self::Busy => "in use by another program",
            Self::Timeout => "the device did not answer in time",
            Self::Overflow => "the device sent too much",
            Self::Pipe => "the endpoint stalled",
            Self::Interrupted => "interrupted",
            Self::NoMem => "a limit on USB transfers or handles was reached",
            Self::NotSupported => "not supported on this system",
            Self::Other => "unknown USB error",
        }
    }

    /// The message for a device that could not be opened or claimed.
    pub fn opening(self, device: &DeviceDescriptor) -> String {
        let advice = match self {
            Self::Access => "; see docs/devices.md for the udev rule, or for macOS and Windows",
            Self::Busy => "; if it is mounted, unmount it first",
            Self::NotSupported => "; see docs/devices.md for the driver that it needs",
            _ => "",
        };
        format!("cannot open {}: {}{advice}", device.id(), self.cause())
    }
}

impl DeviceDescriptor {
    /// `VID:PID`, as lsusb writes it.
    pub fn id(&self) -> String {
        format!("{:04x}:{:04x}", self.vendor_id, self.product_id)
    }
}

impl EndpointDescriptor {
    /// Whether data flows from the device to the host.
    pub fn is_in(&self) -> bool {
        self.endpoint_address & 0x80 != 0
    }

    /// The kind of transfer that the endpoint takes.
    pub fn transfer_type(&self) -> TransferType {
        match self.attributes & 3 {
            0 => TransferType::Control,
            1 => TransferType::Isochronous,
            2 => TransferType::Bulk,
            _ => TransferType::Interrupt,
        }
    }
}

impl InterfaceDescriptor {
    /// The first IN endpoint of this type.
    pub fn endpoint_in(&self, kind: TransferType) -> Option<&EndpointDescriptor> {
        self.endpoints.iter().find(|e| e.is_in() && e.transfer_type() == kind)
    }

    /// The first OUT endpoint of this type.
    pub fn endpoint_out(&self, kind: TransferType) -> Option<&EndpointDescriptor> {
        self.endpoints.iter().find(|e| !e.is_in() && e.transfer_type() == kind)
    }
}
