//! WCH's chips.

use usbstack_backend::{Setup, Speed, TransferKind::Interrupt};

use super::{Adapter, Channel, Chip, Uart, packet_of};
use crate::{Descriptors, Reply, Token};

const READ_VERSION: (u8, u8) = (0xc0, 0x5f);
const READ_REGISTERS: (u8, u8) = (0xc0, 0x95);
const WRITE_REGISTERS: (u8, u8) = (0x40, 0x9a);
const SERIAL_INIT: (u8, u8) = (0x40, 0xa1);
const MODEM_CTRL: (u8, u8) = (0x40, 0xa4);

const VERSION: u8 = 0x31;
const BREAK: u8 = 0x05;
const PRESCALER: u8 = 0x12;
const DIVISOR: u8 = 0x13;
const LINE_CONTROL: u8 = 0x18;

// In the prescaler, above two bits for its step.
const DOUBLED: u8 = 1 << 2;
const NO_WAIT: u8 = 1 << 7;

struct Ch341 {
    registers: [u8; 256],
    is_limited: bool,
}

impl Adapter {
    /// A CH340.
    pub fn ch340() -> Self {
        Self::ch341(false)
    }

    /// One of the CH340s that have no break register, and that double only their fastest clock.
    pub fn ch340_limited() -> Self {
        Self::ch341(true)
    }

    fn ch341(is_limited: bool) -> Self {
        let descriptors = Descriptors::new(Speed::Full, 0x1a86, 0x7523).class([0xff, 0, 0]);
        let descriptors = descriptors.names("usbstack", "Emulated CH340", "1");
        let adapter = Self::new(descriptors, [0xff, 1, 2], 1, 32, Ch341 { registers: [0xff; 256], is_limited });
        Self { descriptors: adapter.descriptors.endpoint(0x82, Interrupt, 8, 1), ..adapter }
    }
}

impl Ch341 {
    fn register(&self, number: u8) -> u8 {
        self.registers[usize::from(number)]
    }

    fn write(&mut self, uart: &mut Uart, number: u8, bits: u8) {
        self.registers[usize::from(number)] = bits;
        match number {
            PRESCALER | DIVISOR => {
                let (prescaler, divisor) = (self.register(PRESCALER), self.register(DIVISOR));
                let step = prescaler & 3;
                let is_doubled = prescaler & DOUBLED != 0 && (step == 3 || !self.is_limited);
                uart.rate_register = u16::from_be_bytes([divisor, prescaler]).into();
                uart.baud = 48_000_000 / ((256 - u32::from(divisor)) << (12 - 3 * step - u8::from(is_doubled)));
            }
            LINE_CONTROL => {
                uart.data_bits = 5 + (bits & 3);
                uart.stop_bits = if bits & 1 << 2 == 0 { "1" } else { "2" };
                uart.parity = if bits & 1 << 3 == 0 { 'N' } else { ['O', 'E', 'M', 'S'][usize::from(bits >> 4 & 3)] };
                uart.enabled = bits >> 6 == 0b11;
            }
            _ => {}
        }
    }
}

impl Chip for Ch341 {
    fn control(&mut self, channels: &mut [Channel], setup: Setup, _: &[u8]) -> Option<Vec<u8>> {
        let (Channel { uart, received, .. }, numbers) = (channels.first_mut()?, setup.value.to_le_bytes());
        match (setup.request_type, setup.request) {
            READ_VERSION => return Some(vec![VERSION, 0]),
            READ_REGISTERS if self.is_limited && numbers.contains(&BREAK) => return None,
            READ_REGISTERS => return Some(numbers.map(|number| self.register(number)).into()),
            WRITE_REGISTERS => numbers
                .into_iter()
                .zip(setup.index.to_le_bytes())
                .for_each(|(number, bits)| self.write(uart, number, bits)),
            SERIAL_INIT => {
                received.clear();
                (uart.enabled, uart.flow_control) = (true, false);
            }
            // A line is on when its bit is clear.
            MODEM_CTRL => (uart.dtr, uart.rts) = (setup.value & 1 << 5 == 0, setup.value & 1 << 6 == 0),
            _ => return None,
        }
        Some(Vec::new())
    }

    fn read(&self, channel: &mut Channel, _: &Token, packet: usize) -> Reply {
        let least = if self.register(PRESCALER) & NO_WAIT == 0 { packet } else { 1 };
        if channel.received.len() < least { Reply::Nak } else { packet_of(channel.take(packet), packet) }
    }
}
