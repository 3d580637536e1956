//! Drives FTDI's USB serial chips. The protocol is the one that Linux's `ftdi_sio` speaks.

mod divisor;
mod model;

use usbstack_serial::{ControlLines, ErrorKind, LineCoding, Result, StopBits};
use usbstack_serial_transport::{Adapter, Chip, Control, dtr_rts_bits, parity_code, stop_bits_code};
use usbstack_usb::{Host, TransferSetup};

use model::Model;

const VENDOR_OUT: u8 = 0x40;
const VENDOR_IN: u8 = 0xc0;

const RESET: u8 = 0;
const MODEM_CTRL: u8 = 1;
const SET_FLOW_CTRL: u8 = 2;
const SET_BAUD_RATE: u8 = 3;
const SET_DATA: u8 = 4;
const GET_LATENCY_TIMER: u8 = 10;

/// The values of RESET that empty a buffer each, and change no setting.
const PURGES: [u16; 2] = [1, 2];
/// The high byte of MODEM_CTRL says which lines to set.
const SET_DTR_AND_RTS: u16 = 0x0300;

/// Each packet starts with a byte for the modem's lines, and one for the line's status.
const STATUS_LENGTH: usize = 2;
/// The bits of the second, gravest first. A break is a framing error too.
const FAULTS: [(u8, &str); 4] = [
    (1 << 1, "received more than it could hold"),
    (1 << 4, "received a break"),
    (1 << 2, "received a byte with the wrong parity"),
    (1 << 3, "received a byte with no stop bit, so the rate or the framing may be wrong"),
];

/// The driver.
pub type Ftdi<H> = Adapter<FtdiChip, H>;

/// One port of an FTDI chip.
pub struct FtdiChip {
    model: Model,
    /// The low byte of each request's index. It counts ports from 1, and is 0 in the chips that have no such byte.
    channel: u16,
}

impl FtdiChip {
    fn request(&self, request: u8, value: u16) -> TransferSetup {
        TransferSetup::new(VENDOR_OUT, request, value, self.channel)
    }
}

impl Chip for FtdiChip {
    const DESCRIPTION: &str = include_str!("../driver.toml");

    fn start(control: &Control<'_, impl Host>) -> Result<Self> {
        let latency_timer = TransferSetup::new(VENDOR_IN, GET_LATENCY_TIMER, 0, 0);
        let has_latency_timer = || Ok(control.get_if_any::<1>("the latency timer", latency_timer)?.is_some());
        let model = Model::of(control.device(), has_latency_timer)?;
        let chip = Self { model, channel: if model.has_channels { u16::from(control.interface()) + 1 } else { 0 } };
        // What it holds came before the port was opened, at whatever rate was set then.
        PURGES.into_iter().try_for_each(|purge| control.offer("the buffers", chip.request(RESET, purge)))?;
        Ok(chip)
    }

    fn send_buffer(&self) -> u32 {
        self.model.send_buffer()
    }

    fn set_line_coding(&self, control: &Control<'_, impl Host>, coding: LineCoding) -> Result<()> {
        let LineCoding { baud, data_bits: data_bits @ 7..=8, parity, stop_bits: StopBits::One | StopBits::Two } =
            coding
        else {
            let message = format!("the {} takes only 7 or 8 data bits, and 1 or 2 stop bits", self.model.name);
            return Err(ErrorKind::InvalidArgument.because(message));
        };
        let divisor = divisor::for_rate(self.model, baud)?;
        let (value, high_bits) = (divisor as u16, (divisor >> 16) as u16);
        let index = if self.model.has_channels { high_bits << 8 | self.channel } else { high_bits };
        let framing = u16::from_le_bytes([data_bits, parity_code(parity) | stop_bits_code(coding.stop_bits) << 3]);
        control.set("the framing", self.request(SET_DATA, framing), &[])?;
        control.set("the baud rate", TransferSetup::new(VENDOR_OUT, SET_BAUD_RATE, value, index), &[])?;
        control.set("the flow control", self.request(SET_FLOW_CTRL, 0), &[])
    }

    fn set_control_lines(&self, control: &Control<'_, impl Host>, lines: ControlLines) -> Result<()> {
        control.set("DTR and RTS", self.request(MODEM_CTRL, SET_DTR_AND_RTS | dtr_rts_bits(lines)), &[])
    }

    fn strip_status(&self, packet: &mut Vec<u8>) -> Option<&'static str> {
        let fault = match packet[..] {
            // An idle chip repeats its last status, so only that of a packet with bytes counts.
            [_, _] => None,
            [_, status, ..] => FAULTS.into_iter().find(|(bit, _)| status & bit != 0).map(|(_, fault)| fault),
            _ => Some("sent a packet that is too short for its status"),
        };
        packet.drain(..STATUS_LENGTH.min(packet.len()));
        fault
    }
}
