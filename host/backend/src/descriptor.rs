//! The standard descriptors (USB 2.0, 9.6), as they are on the wire.

use zerocopy::little_endian::U16;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{Error, Result, TransferKind};

/// `bDescriptorType` of a [`DeviceDescriptor`].
pub const DEVICE: u8 = 1;
/// `bDescriptorType` of a [`ConfigurationDescriptor`].
pub const CONFIGURATION: u8 = 2;
/// `bDescriptorType` of a string.
pub const STRING: u8 = 3;
/// `bDescriptorType` of an [`InterfaceDescriptor`].
pub const INTERFACE: u8 = 4;
/// `bDescriptorType` of an [`EndpointDescriptor`].
pub const ENDPOINT: u8 = 5;

/// What a device is (USB 2.0, table 9-8).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct DeviceDescriptor {
    /// `bLength`.
    pub length: u8,
    /// `bDescriptorType`: [`DEVICE`].
    pub descriptor_type: u8,
    /// `bcdUSB`, such as 0x0200 for USB 2.0.
    pub usb_version: U16,
    /// `bDeviceClass`, or 0 if each interface has its own.
    pub class: u8,
    /// `bDeviceSubClass`.
    pub subclass: u8,
    /// `bDeviceProtocol`.
    pub protocol: u8,
    /// `bMaxPacketSize0`: in bytes, or from SuperSpeed on as a power of two.
    pub max_packet_size0: u8,
    /// `idVendor`.
    pub vendor_id: U16,
    /// `idProduct`.
    pub product_id: U16,
    /// `bcdDevice`: the maker's release number.
    pub device_version: U16,
    /// `iManufacturer`: a string's index, or 0.
    pub manufacturer_index: u8,
    /// `iProduct`: a string's index, or 0.
    pub product_index: u8,
    /// `iSerialNumber`: a string's index, or 0.
    pub serial_number_index: u8,
    /// `bNumConfigurations`.
    pub num_configurations: u8,
}

/// The head of a configuration (USB 2.0, table 9-10).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct ConfigurationDescriptor {
    /// `bLength`.
    pub length: u8,
    /// `bDescriptorType`: [`CONFIGURATION`].
    pub descriptor_type: u8,
    /// `wTotalLength`: this descriptor and all that follow it.
    pub total_length: U16,
    /// `bNumInterfaces`.
    pub num_interfaces: u8,
    /// `bConfigurationValue`, which selects it.
    pub value: u8,
    /// `iConfiguration`: a string's index, or 0.
    pub string_index: u8,
    /// `bmAttributes`: self-powered in bit 6, and remote wakeup in bit 5.
    pub attributes: u8,
    /// `bMaxPower`: in units of 2 mA, or of 8 mA from SuperSpeed on.
    pub max_power: u8,
}

/// One alternate setting of an interface (USB 2.0, table 9-12).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct InterfaceDescriptor {
    /// `bLength`.
    pub length: u8,
    /// `bDescriptorType`: [`INTERFACE`].
    pub descriptor_type: u8,
    /// `bInterfaceNumber`.
    pub number: u8,
    /// `bAlternateSetting`.
    pub alternate: u8,
    /// `bNumEndpoints`, without endpoint 0.
    pub num_endpoints: u8,
    /// `bInterfaceClass`.
    pub class: u8,
    /// `bInterfaceSubClass`.
    pub subclass: u8,
    /// `bInterfaceProtocol`.
    pub protocol: u8,
    /// `iInterface`: a string's index, or 0.
    pub string_index: u8,
}

/// Seven bytes long, or nine with the last two fields, which audio endpoints have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct EndpointDescriptor {
    /// `bLength`.
    pub length: u8,
    /// `bDescriptorType`: [`ENDPOINT`].
    pub descriptor_type: u8,
    /// `bEndpointAddress`, with bit 7 set for IN.
    pub address: u8,
    /// `bmAttributes`, with the transfer type in bits 0 and 1.
    pub attributes: u8,
    /// `wMaxPacketSize`: bytes in bits 0 to 10, and extra transactions for each microframe in bits 11 and 12.
    pub max_packet_size: U16,
    /// `bInterval`: how often it is polled, in units that depend on the speed.
    pub interval: u8,
    /// `bRefresh`, or 0.
    pub refresh: u8,
    /// `bSynchAddress`, or 0.
    pub synch_address: u8,
}

impl EndpointDescriptor {
    /// The length without the two audio fields.
    pub const SHORT_LENGTH: usize = 7;

    /// The kind of transfer that the endpoint takes.
    pub fn kind(&self) -> TransferKind {
        use TransferKind::*;
        [Control, Isochronous, Bulk, Interrupt][usize::from(self.attributes & 3)]
    }
}

/// A configuration with its interfaces and their endpoints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Configuration {
    /// Its own descriptor.
    pub descriptor: ConfigurationDescriptor,
    /// One for each alternate setting.
    pub interfaces: Vec<Interface>,
}

/// One alternate setting of an interface, with its endpoints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    /// Its own descriptor.
    pub descriptor: InterfaceDescriptor,
    /// The endpoint descriptors that follow it.
    pub endpoints: Vec<EndpointDescriptor>,
}

impl Configuration {
    /// Parses a reply to GET_DESCRIPTOR(CONFIGURATION). As Linux does, it passes over descriptors that it
    /// does not know or that are too short, and keeps what came before a broken tail.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (descriptor, _) = ConfigurationDescriptor::read_from_prefix(bytes).map_err(|_| Error::Io)?;
        if descriptor.descriptor_type != CONFIGURATION || usize::from(descriptor.length) < size_of_val(&descriptor) {
            return Err(Error::Io);
        }
        let mut rest = bytes.get(..descriptor.total_length.get().into()).unwrap_or(bytes);
        let mut interfaces: Vec<Interface> = Vec::new();
        // Endpoints that follow a broken interface descriptor belong to no interface.
        let mut in_interface = false;
        while let [length @ 2..=255, kind, ..] = *rest
            && let Some(item) = rest.split_off(..length.into())
        {
            if kind == INTERFACE {
                let parsed = InterfaceDescriptor::read_from_prefix(item);
                in_interface = parsed.is_ok();
                interfaces.extend(parsed.map(|(descriptor, _)| Interface { descriptor, endpoints: Vec::new() }));
            } else if kind == ENDPOINT
                && item.len() >= EndpointDescriptor::SHORT_LENGTH
                && let Some(interface) = interfaces.last_mut().filter(|_| in_interface)
            {
                let mut endpoint = EndpointDescriptor::default();
                let known = item.len().min(size_of_val(&endpoint));
                endpoint.as_mut_bytes()[..known].copy_from_slice(&item[..known]);
                interface.endpoints.push(endpoint);
            }
        }
        Ok(Self { descriptor, interfaces })
    }
}
