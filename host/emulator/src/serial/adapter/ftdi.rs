//! FTDI's chips.

use std::time::Duration;

use usbstack_backend::{Setup, Speed};

use super::{Adapter, Channel, Chip, packet_of};
use crate::{Descriptors, Reply, Token};

const RESET: (u8, u8) = (0x40, 0);
const MODEM_CTRL: (u8, u8) = (0x40, 1);
const SET_FLOW_CTRL: (u8, u8) = (0x40, 2);
const SET_BAUD_RATE: (u8, u8) = (0x40, 3);
const SET_DATA: (u8, u8) = (0x40, 4);
const GET_MODEM_STATUS: (u8, u8) = (0xc0, 5);
const SET_LATENCY_TIMER: (u8, u8) = (0x40, 9);
const GET_LATENCY_TIMER: (u8, u8) = (0xc0, 10);
const READ_EEPROM: (u8, u8) = (0xc0, 0x90);

/// No modem line is on, and the transmitter is empty.
const STATUS: [u8; 2] = [0x01, 0x60];
/// What each code of a divisor's fraction adds to it.
const EIGHTHS: [u32; 8] = [0, 4, 2, 1, 3, 5, 6, 7];

struct Ftdi {
    /// Whether the low byte of a request's index names a port, from 1.
    has_channels: bool,
    latency_ms: u8,
}

impl Adapter {
    /// An FT232R: one port, at full speed.
    pub fn ft232r() -> Self {
        Self::ftdi("Emulated FT232R", Speed::Full, 0x6001, 0x0600, 1)
    }

    /// An FT2232H: two ports, at high speed.
    pub fn ft2232h() -> Self {
        Self::ftdi("Emulated FT2232H", Speed::High, 0x6010, 0x0700, 2)
    }

    fn ftdi(name: &str, speed: Speed, product: u16, version: u16, ports: u8) -> Self {
        let mut descriptors = Descriptors::new(speed, 0x0403, product).names("usbstack", name, "1");
        descriptors.device.device_version = version.into();
        let (packet, chip) = (descriptors.bulk_packet_size(), Ftdi { has_channels: ports > 1, latency_ms: 16 });
        let mut adapter = Self::new(descriptors, [0xff; 3], ports, packet, chip);
        adapter.channels.iter_mut().for_each(|channel| channel.uart.enabled = true);
        adapter
    }
}

fn baud(register: u32) -> u32 {
    let eighths = match (register & 0x3fff, EIGHTHS[register as usize >> 14 & 7]) {
        (0, 0) => 8,
        (1, 0) => 12,
        (whole, fraction) => 8 * whole + fraction,
    };
    let clock = if register & 1 << 17 == 0 { 3_000_000 } else { 12_000_000 };
    8 * clock / eighths
}

impl Chip for Ftdi {
    fn control(&mut self, channels: &mut [Channel], setup: Setup, _: &[u8]) -> Option<Vec<u8>> {
        let ([value_low, value_high], [index_low, index_high]) = (setup.value.to_le_bytes(), setup.index.to_le_bytes());
        let port = if self.has_channels { index_low.saturating_sub(1) } else { 0 };
        let Channel { uart, received, .. } = channels.get_mut(usize::from(port))?;
        match (setup.request_type, setup.request) {
            RESET => {
                received.clear();
                if setup.value == 0 {
                    (uart.dtr, uart.rts, uart.flow_control) = (false, false, false);
                }
            }
            MODEM_CTRL => uart.set_lines(setup.value),
            SET_FLOW_CTRL => uart.flow_control = index_high != 0,
            SET_BAUD_RATE => {
                let high_bits = if self.has_channels { index_high & 0b11 } else { index_low & 1 };
                uart.rate_register = u32::from(high_bits) << 16 | u32::from(setup.value);
                uart.baud = baud(uart.rate_register);
            }
            // It takes any other number of data bits for 8.
            SET_DATA => uart.set_framing(if value_low == 7 { 7 } else { 8 }, value_high & 7, value_high >> 3 & 7)?,
            GET_MODEM_STATUS => return Some(STATUS.into()),
            SET_LATENCY_TIMER => self.latency_ms = value_low.max(1),
            GET_LATENCY_TIMER => return Some(vec![self.latency_ms]),
            READ_EEPROM => return Some(vec![0; 2]),
            _ => return None,
        }
        Some(Vec::new())
    }

    /// Each packet starts with the status. When the latency timer runs out, the status comes alone.
    fn read(&self, channel: &mut Channel, token: &Token, packet: usize) -> Reply {
        let due = *channel.last_packet.get_or_insert(token.now) + Duration::from_millis(self.latency_ms.into());
        if channel.received.is_empty() && token.now < due {
            return Reply::NakUntil(due);
        }
        channel.last_packet = Some(token.now);
        packet_of([&STATUS[..], &channel.take(packet - STATUS.len())].concat(), packet)
    }
}
