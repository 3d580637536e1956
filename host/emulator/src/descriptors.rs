//! Builds what a device says about itself (USB 2.0 and 3.2, 9.6).

use std::mem::offset_of;

use usbstack_backend::descriptor::{self, ConfigurationDescriptor, EndpointDescriptor, InterfaceDescriptor};
use usbstack_backend::{DeviceDescriptor, Speed, TransferKind};
use zerocopy::IntoBytes;

const ENDPOINT_COMPANION: u8 = 0x30;
const BUS_POWERED: u8 = 0x80;

/// A device's descriptors. Each method adds to the last configuration, interface or endpoint.
///
/// ```
/// # use usbstack_backend::Speed;
/// # use usbstack_emulator::Descriptors;
/// let descriptors = Descriptors::new(Speed::High, 0x1209, 0x0001)
///     .names("usbstack", "Loopback", "1")
///     .interface(0, 0, [0xff, 0, 0])
///     .bulk(0x81)
///     .bulk(0x02);
/// assert_eq!(descriptors.configurations[0].len(), 9 + 9 + 7 + 7);
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Descriptors {
    /// The speed at which the device connects.
    pub speed: Speed,
    /// The device descriptor.
    pub device: DeviceDescriptor,
    /// Each as GET_DESCRIPTOR gives it. The first is active when the device is plugged in.
    pub configurations: Vec<Vec<u8>>,
    /// From index 1.
    pub strings: Vec<String>,
    /// The interfaces that a pretend kernel driver holds until it is detached.
    pub kernel_drivers: Vec<u8>,
    /// The endpoints that have streams, and how many.
    pub(crate) streams: Vec<(u8, u32)>,
    /// Where the last interface descriptor starts.
    interface_at: usize,
}

impl Descriptors {
    /// A device with one configuration, still empty.
    pub fn new(speed: Speed, vendor: u16, product: u16) -> Self {
        let (usb_version, max_packet_size0) = match speed {
            Speed::Low => (0x0110, 8),
            Speed::Unknown | Speed::Full | Speed::High => (0x0200, 64),
            // At SuperSpeed the size is an exponent.
            _ => (0x0300, 9),
        };
        let device = DeviceDescriptor {
            length: size_of::<DeviceDescriptor>() as u8,
            descriptor_type: descriptor::DEVICE,
            usb_version: usb_version.into(),
            max_packet_size0,
            vendor_id: vendor.into(),
            product_id: product.into(),
            device_version: 0x0100.into(),
            ..Default::default()
        };
        let (configurations, strings, kernel_drivers, streams) = Default::default();
        Self { speed, device, configurations, strings, kernel_drivers, streams, interface_at: 0 }.configuration()
    }

    /// Gives the device its three strings.
    pub fn names(mut self, manufacturer: &str, product: &str, serial_number: &str) -> Self {
        let first = self.strings.len() as u8 + 1;
        self.strings.extend([manufacturer, product, serial_number].map(String::from));
        self.device.manufacturer_index = first;
        self.device.product_index = first + 1;
        self.device.serial_number_index = first + 2;
        self
    }

    /// The device's class, subclass and protocol.
    pub fn class(mut self, class: [u8; 3]) -> Self {
        [self.device.class, self.device.subclass, self.device.protocol] = class;
        self
    }

    /// Starts another configuration. Their values count from 1.
    pub fn configuration(mut self) -> Self {
        self.device.num_configurations += 1;
        self.configurations.push(Vec::new());
        let header = ConfigurationDescriptor {
            length: size_of::<ConfigurationDescriptor>() as u8,
            descriptor_type: descriptor::CONFIGURATION,
            value: self.device.num_configurations,
            attributes: BUS_POWERED,
            max_power: 50,
            ..Default::default()
        };
        self.extra(header.as_bytes())
    }

    /// Starts an alternate setting of an interface, with its class, subclass and protocol.
    pub fn interface(mut self, number: u8, alternate: u8, [class, subclass, protocol]: [u8; 3]) -> Self {
        self.last()[offset_of!(ConfigurationDescriptor, num_interfaces)] += u8::from(alternate == 0);
        self.interface_at = self.last().len();
        let interface = InterfaceDescriptor {
            length: size_of::<InterfaceDescriptor>() as u8,
            descriptor_type: descriptor::INTERFACE,
            number,
            alternate,
            class,
            subclass,
            protocol,
            ..Default::default()
        };
        self.extra(interface.as_bytes())
    }

    /// Binds a pretend kernel driver to the interface.
    pub fn kernel_driver(mut self) -> Self {
        let number = *self.interface_field(offset_of!(InterfaceDescriptor, number));
        self.kernel_drivers.push(number);
        self
    }

    /// `interval` is `bInterval`. At SuperSpeed, the endpoint's companion follows it.
    pub fn endpoint(self, address: u8, kind: TransferKind, max_packet_size: u16, interval: u8) -> Self {
        self.endpoint_with(address, kind, max_packet_size, interval, 0)
    }

    /// A bulk endpoint with the largest packets that the speed allows.
    pub fn bulk(self, address: u8) -> Self {
        self.bulk_streams(address, 0)
    }

    /// As [`bulk`](Self::bulk). At SuperSpeed, an exponent above 0 gives it that power of two of streams.
    pub fn bulk_streams(self, address: u8, exponent: u8) -> Self {
        let size = self.bulk_packet_size();
        self.endpoint_with(address, TransferKind::Bulk, size, 0, exponent)
    }

    /// Appends a class descriptor, or any other bytes.
    pub fn extra(mut self, bytes: &[u8]) -> Self {
        self.last().extend_from_slice(bytes);
        let length = self.last().len() as u16;
        self.last()[offset_of!(ConfigurationDescriptor, total_length)..][..2].copy_from_slice(&length.to_le_bytes());
        self
    }

    pub(crate) fn bulk_packet_size(&self) -> u16 {
        match self.speed {
            Speed::Unknown | Speed::Low | Speed::Full => 64,
            Speed::High => 512,
            _ => 1024,
        }
    }

    fn endpoint_with(mut self, address: u8, kind: TransferKind, size: u16, interval: u8, exponent: u8) -> Self {
        *self.interface_field(offset_of!(InterfaceDescriptor, num_endpoints)) += 1;
        let endpoint = EndpointDescriptor {
            length: EndpointDescriptor::SHORT_LENGTH as u8,
            descriptor_type: descriptor::ENDPOINT,
            address,
            attributes: kind as u8,
            max_packet_size: size.into(),
            interval,
            ..Default::default()
        };
        self = self.extra(&endpoint.as_bytes()[..EndpointDescriptor::SHORT_LENGTH]);
        if self.speed < Speed::Super {
            return self;
        }
        if exponent > 0 {
            self.streams.push((address, 1 << exponent));
        }
        let [low, high] = if kind == TransferKind::Bulk { 0 } else { size }.to_le_bytes();
        self.extra(&[6, ENDPOINT_COMPANION, 0, exponent, low, high])
    }

    fn last(&mut self) -> &mut Vec<u8> {
        self.configurations.last_mut().expect("there is a configuration")
    }

    /// A byte of the last interface descriptor.
    fn interface_field(&mut self, offset: usize) -> &mut u8 {
        let at = self.interface_at;
        assert!(at > 0, "add an interface first");
        &mut self.last()[at + offset]
    }
}
