//! Silicon Labs' chips.

use usbstack_backend::{Setup, Speed};
use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Adapter, Channel, Chip, packet_of};
use crate::{Descriptors, Reply, Token};

const IFC_ENABLE: (u8, u8) = (0x41, 0x00);
const SET_LINE_CTL: (u8, u8) = (0x41, 0x03);
const SET_MHS: (u8, u8) = (0x41, 0x07);
const GET_MDMSTS: (u8, u8) = (0xc1, 0x08);
const GET_COMM_STATUS: (u8, u8) = (0xc1, 0x10);
const PURGE: (u8, u8) = (0x41, 0x12);
const SET_FLOW: (u8, u8) = (0x41, 0x13);
const GET_FLOW: (u8, u8) = (0xc1, 0x14);
const SET_CHARS: (u8, u8) = (0x41, 0x19);
const SET_BAUDRATE: (u8, u8) = (0x41, 0x1e);
const VENDOR_SPECIFIC: (u8, u8) = (0xc0, 0xff);
const GET_PARTNUM: u16 = 0x370b;
const COMM_STATUS_LENGTH: usize = 19;

// In `control_handshake`.
const DTR_ON: u32 = 1;
const HANDSHAKES: u32 = 0b111_1010;
// In `flow_replace`.
const XON_XOFF: u32 = 0b11;
const RTS_ON: u32 = 1 << 6;
const RTS_HANDSHAKE: u32 = 1 << 7;

#[derive(Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Flow {
    control_handshake: U32,
    flow_replace: U32,
    limits: [U32; 2],
}

struct Cp210x {
    part_number: u8,
}

impl Adapter {
    /// A CP2102: one port, with a fixed set of rates.
    pub fn cp2102() -> Self {
        Self::cp210x("Emulated CP2102", 0xea60, 0x02, 1)
    }

    /// A CP2102N: one port, with a free divisor.
    pub fn cp2102n() -> Self {
        Self::cp210x("Emulated CP2102N", 0xea60, 0x20, 1)
    }

    /// A CP2105: two ports, of which the second has fewer rates.
    pub fn cp2105() -> Self {
        Self::cp210x("Emulated CP2105", 0xea70, 0x05, 2)
    }

    fn cp210x(name: &str, product: u16, part_number: u8, ports: u8) -> Self {
        let descriptors = Descriptors::new(Speed::Full, 0x10c4, product).names("usbstack", name, "1");
        Self::new(descriptors, [0xff, 0, 0], ports, 64, Cp210x { part_number })
    }
}

impl Chip for Cp210x {
    fn control(&mut self, channels: &mut [Channel], setup: Setup, data: &[u8]) -> Option<Vec<u8>> {
        let Channel { uart, received, .. } = channels.get_mut(usize::from(setup.index))?;
        let [low, high] = setup.value.to_le_bytes();
        match (setup.request_type, setup.request) {
            VENDOR_SPECIFIC if setup.value == GET_PARTNUM => return Some(vec![self.part_number]),
            IFC_ENABLE => uart.enabled = low & 1 != 0,
            // The rate is taken as given. A real chip rounds it to one that it has.
            SET_BAUDRATE => {
                uart.rate_register = u32::from_le_bytes(data.try_into().ok()?);
                uart.baud = uart.rate_register;
            }
            SET_LINE_CTL => uart.set_framing(high, low >> 4, low & 0x0f)?,
            SET_MHS => uart.set_lines(setup.value),
            GET_MDMSTS => return Some(vec![u8::from(uart.dtr) | u8::from(uart.rts) << 1]),
            GET_COMM_STATUS => return Some(vec![0; COMM_STATUS_LENGTH]),
            PURGE => received.clear(),
            GET_FLOW => {
                let bits = |is_on, bits| U32::new(if is_on { bits } else { 0 });
                let flow_replace = bits(uart.rts, RTS_ON) | bits(uart.flow_control, XON_XOFF);
                let flow = Flow { control_handshake: bits(uart.dtr, DTR_ON), flow_replace, ..Flow::default() };
                return Some(flow.as_bytes().into());
            }
            SET_FLOW => {
                let flow = Flow::read_from_bytes(data).ok()?;
                let (handshake, replace) = (flow.control_handshake.get(), flow.flow_replace.get());
                (uart.dtr, uart.rts) = (handshake & DTR_ON != 0, replace & RTS_ON != 0);
                uart.flow_control = handshake & HANDSHAKES != 0 || replace & (XON_XOFF | RTS_HANDSHAKE) != 0;
            }
            SET_CHARS => {}
            _ => return None,
        }
        Some(Vec::new())
    }

    fn read(&self, channel: &mut Channel, _: &Token, packet: usize) -> Reply {
        if channel.received.is_empty() { Reply::Nak } else { packet_of(channel.take(packet), packet) }
    }
}
