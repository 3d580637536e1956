//! The messages that begin a connection: a device list, or an import.

use usbstack_backend::{DeviceInfo, Settings, Speed};
use zerocopy::big_endian::{U16, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::error::Fault;
use crate::link::Incoming;

pub const VERSION: u16 = 0x0111;

pub const OP_REQ_DEVLIST: u16 = 0x8005;
pub const OP_REP_DEVLIST: u16 = 0x0005;
pub const OP_REQ_IMPORT: u16 = 0x8003;
pub const OP_REP_IMPORT: u16 = 0x0003;

pub const ST_OK: u32 = 0;
pub const ST_DEV_BUSY: u32 = 2;
pub const ST_DEV_ERR: u32 = 3;
pub const ST_NODEV: u32 = 4;

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Operation {
    version: U16,
    pub code: U16,
    pub status: U32,
}

impl Operation {
    pub fn new(code: u16, status: u32) -> Self {
        Self { version: VERSION.into(), code: code.into(), status: status.into() }
    }

    pub fn read(incoming: &mut Incoming) -> Result<Self, Fault> {
        incoming.expect()?;
        let operation: Self = incoming.read()?;
        if operation.version == VERSION { Ok(operation) } else { Err(Fault::Version(operation.version.get())) }
    }
}

/// A string that is padded with zeros.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(transparent)]
pub struct Text<const N: usize>([u8; N]);

pub type BusId = Text<32>;

impl<const N: usize> Text<N> {
    fn new(text: &str) -> Self {
        let mut bytes = [0; N];
        let length = text.len().min(N - 1);
        bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
        Self(bytes)
    }

    pub fn get(&self) -> String {
        String::from_utf8_lossy(self.0.split(|&byte| byte == 0).next().unwrap_or_default()).into()
    }
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct DeviceRecord {
    path: Text<256>,
    pub bus_id: BusId,
    pub bus: U32,
    pub address: U32,
    speed: U32,
    vendor_id: U16,
    product_id: U16,
    device_version: U16,
    class: [u8; 3],
    pub configuration: u8,
    num_configurations: u8,
    pub num_interfaces: u8,
}

/// Class, subclass, protocol and padding. In a device list, these follow their device.
pub type InterfaceRecord = [u8; 4];

/// Tells one plugging-in from any other.
pub type Identity = (String, u32, u16, u16);

/// Linux's `enum usb_device_speed`. Its 4 is Wireless USB.
const SPEEDS: [Speed; 7] =
    [Speed::Unknown, Speed::Low, Speed::Full, Speed::High, Speed::High, Speed::Super, Speed::SuperPlus];

impl DeviceRecord {
    pub fn new(info: &DeviceInfo, settings: &Settings) -> (Self, Vec<InterfaceRecord>) {
        let interfaces = settings.interfaces().take(u8::MAX.into()).map(|interface| interface.descriptor);
        let interfaces: Vec<_> = interfaces.map(|each| [each.class, each.subclass, each.protocol, 0]).collect();
        // Most kernels' vhci refuses to attach anything faster, and the protocol paces nothing by it.
        let speed = SPEEDS.iter().position(|&speed| speed == info.speed.min(Speed::Super)).unwrap_or(0);
        let (descriptor, (vendor_id, product_id)) = (&info.descriptor, info.id());
        let record = Self {
            path: Text::new(&format!("/usbstack/{}", info.bus_id())),
            bus_id: Text::new(&info.bus_id()),
            bus: U32::new(info.bus.into()),
            address: U32::new(info.address.into()),
            speed: U32::new(speed as u32),
            vendor_id: vendor_id.into(),
            product_id: product_id.into(),
            device_version: descriptor.device_version.get().into(),
            class: [descriptor.class, descriptor.subclass, descriptor.protocol],
            configuration: settings.configuration_value(),
            num_configurations: descriptor.num_configurations,
            num_interfaces: interfaces.len() as u8,
        };
        (record, interfaces)
    }

    pub fn speed(&self) -> Speed {
        SPEEDS.get(self.speed.get() as usize).copied().unwrap_or(Speed::Unknown)
    }

    /// What each command names its device by.
    pub fn device_id(&self) -> u32 {
        self.bus.get() << 16 | self.address.get()
    }

    pub fn identity(&self) -> Identity {
        (self.bus_id.get(), self.device_id(), self.vendor_id.get(), self.product_id.get())
    }

    /// The ports in a bus id such as `1-2.4`. A virtual controller's `usbip-vudc.0` has none.
    pub fn ports(&self) -> Option<Vec<u8>> {
        self.bus_id.get().split_once('-')?.1.split('.').map(|port| port.parse().ok()).collect()
    }
}
