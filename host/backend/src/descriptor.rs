//! The standard descriptors (USB 2.0, 9.6), as they are on the wire.

use zerocopy::little_endian::U16;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{Error, Result, TransferKind};

pub const DEVICE: u8 = 1;
pub const CONFIGURATION: u8 = 2;
pub const STRING: u8 = 3;
pub const INTERFACE: u8 = 4;
pub const ENDPOINT: u8 = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct DeviceDescriptor {
    pub length: u8,
    pub descriptor_type: u8,
    pub usb_version: U16,
    pub class: u8,
    pub subclass: u8,
    pub protocol: u8,
    pub max_packet_size0: u8,
    pub vendor_id: U16,
    pub product_id: U16,
    pub device_version: U16,
    pub manufacturer_index: u8,
    pub product_index: u8,
    pub serial_number_index: u8,
    pub num_configurations: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct ConfigurationDescriptor {
    pub length: u8,
    pub descriptor_type: u8,
    pub total_length: U16,
    pub num_interfaces: u8,
    pub value: u8,
    pub string_index: u8,
    pub attributes: u8,
    pub max_power: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct InterfaceDescriptor {
    pub length: u8,
    pub descriptor_type: u8,
    pub number: u8,
    pub alternate: u8,
    pub num_endpoints: u8,
    pub class: u8,
    pub subclass: u8,
    pub protocol: u8,
    pub string_index: u8,
}

/// Seven bytes long, or nine with the last two fields, which audio endpoints have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct EndpointDescriptor {
    pub length: u8,
    pub descriptor_type: u8,
    pub address: u8,
    pub attributes: u8,
    pub max_packet_size: U16,
    pub interval: u8,
    pub refresh: u8,
    pub synch_address: u8,
}

impl EndpointDescriptor {
    pub const SHORT_LENGTH: usize = 7;

    pub fn kind(&self) -> TransferKind {
        use TransferKind::*;
        [Control, Isochronous, Bulk, Interrupt][usize::from(self.attributes & 3)]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Configuration {
    pub descriptor: ConfigurationDescriptor,
    /// One for each alternate setting.
    pub interfaces: Vec<Interface>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub descriptor: InterfaceDescriptor,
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
