//! Drives WCH's CH340 and CH341 USB serial chips. The protocol is the one that Linux's `ch341` speaks.

mod divisor;

use usbstack_serial::{ControlLines, ErrorKind, LineCoding, Parity, Result, StopBits};
use usbstack_serial_transport::{Adapter, Chip, Control, dtr_rts_bits};
use usbstack_usb::{Host, TransferSetup};

const VENDOR_OUT: u8 = 0x40;
const VENDOR_IN: u8 = 0xc0;

const READ_VERSION: u8 = 0x5f;
const READ_REGISTERS: u8 = 0x95;
const WRITE_REGISTERS: u8 = 0x9a;
const SERIAL_INIT: u8 = 0xa1;
const MODEM_CTRL: u8 = 0xa4;

// A request's value names two registers, and its index has a byte for each.
const BREAK: u16 = 0x0005;
const DIVISOR_AND_PRESCALER: u16 = 0x1312;
const LINE_CONTROL: u16 = 0x2518;

/// In the prescaler: pass bytes on without waiting for a whole packet of them.
const NO_WAIT: u8 = 1 << 7;
/// Up to this version, that bit means the opposite.
const LAST_WITH_WAIT_BIT: u8 = 0x27;
/// Earlier versions keep the framing in other registers, which are not documented.
const FIRST_WITH_LINE_CONTROL: u8 = 0x30;

// In the line control register, above two bits for 5 to 8 data bits.
const TWO_STOP_BITS: u8 = 1 << 2;
const PARITY: u8 = 1 << 3;
const EVEN: u8 = 1 << 4;
const STICK: u8 = 1 << 5;
const SEND_AND_RECEIVE: u8 = 0b11 << 6;

/// Where MODEM_CTRL has DTR and then RTS. A line is on when its bit is clear.
const DTR_BIT: u16 = 5;
/// Generous: WCH does not state it.
const SEND_BUFFER: u32 = 256;

/// The driver.
pub type Ch341<H> = Adapter<Ch341Chip, H>;

/// A CH340 or CH341.
pub struct Ch341Chip {
    version: u8,
    /// Some chips lack three of the eight clocks.
    has_all_clocks: bool,
}

impl Ch341Chip {
    /// `None` for a version that is left at 8N1.
    fn line_control(&self, LineCoding { data_bits, parity, stop_bits, .. }: LineCoding) -> Result<Option<u8>> {
        let refuse = |takes: &str| Err(ErrorKind::InvalidArgument.because(format!("the CH34x {takes}")));
        if self.version < FIRST_WITH_LINE_CONTROL {
            return match (data_bits, parity, stop_bits) {
                (8, Parity::None, StopBits::One) => Ok(None),
                _ => refuse(&format!("of version {:02x} takes only 8N1", self.version)),
            };
        }
        let stop_bits = match stop_bits {
            StopBits::One => 0,
            StopBits::OneAndAHalf => return refuse("takes only 1 or 2 stop bits"),
            StopBits::Two => TWO_STOP_BITS,
        };
        let parity = match parity {
            Parity::None => 0,
            Parity::Odd => PARITY,
            Parity::Even => PARITY | EVEN,
            Parity::Mark => PARITY | STICK,
            Parity::Space => PARITY | STICK | EVEN,
        };
        Ok(Some(SEND_AND_RECEIVE | parity | stop_bits | (data_bits - 5)))
    }
}

impl Chip for Ch341Chip {
    const DESCRIPTION: &str = include_str!("../driver.toml");

    fn start(control: &Control<'_, impl Host>) -> Result<Self> {
        let [version, _] = control.get("the version", TransferSetup::new(VENDOR_IN, READ_VERSION, 0, 0))?;
        control.set("the UART", TransferSetup::new(VENDOR_OUT, SERIAL_INIT, 0, 0), &[])?;
        // The chips that lack some clocks show it only by lacking this register too.
        let register =
            control.get_if_any::<2>("a register", TransferSetup::new(VENDOR_IN, READ_REGISTERS, BREAK, 0))?;
        Ok(Self { version, has_all_clocks: register.is_some() })
    }

    fn send_buffer(&self) -> u32 {
        SEND_BUFFER
    }

    fn set_line_coding(&self, control: &Control<'_, impl Host>, coding: LineCoding) -> Result<()> {
        let write = |registers, bytes| TransferSetup::new(VENDOR_OUT, WRITE_REGISTERS, registers, bytes);
        let line_control = self.line_control(coding)?;
        let (divisor, prescaler) = divisor::for_rate(coding.baud, self.has_all_clocks)?;
        let prescaler = if self.version > LAST_WITH_WAIT_BIT { prescaler | NO_WAIT } else { prescaler };
        control.set("the baud rate", write(DIVISOR_AND_PRESCALER, u16::from_be_bytes([divisor, prescaler])), &[])?;
        line_control.map_or(Ok(()), |bits| control.set("the framing", write(LINE_CONTROL, bits.into()), &[]))
    }

    fn set_control_lines(&self, control: &Control<'_, impl Host>, lines: ControlLines) -> Result<()> {
        let value = !(dtr_rts_bits(lines) << DTR_BIT);
        control.set("DTR and RTS", TransferSetup::new(VENDOR_OUT, MODEM_CTRL, value, 0), &[])
    }
}
