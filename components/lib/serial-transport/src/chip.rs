//! What differs from one family of chips to the next.

use usbstack_class::{Doing, Link};
use usbstack_serial::{ControlLines, ErrorKind, LineCoding, Parity, Result, StopBits};
use usbstack_usb::{DeviceDescriptor, Error, Handle, Host, Request, TransferSetup};

/// For a request that a chip may ignore.
const OFFER_TIMEOUT_MS: u32 = 250;

/// One port of a chip that has a UART, and that is set up by vendor requests.
///
/// Refuse a setting with `invalid-argument`, before any of it is sent. `unsupported` would tell the caller to go on,
/// and bytes at the wrong rate are noise.
pub trait Chip: Sized {
    /// The driver's `driver.toml`. The devices that it lists are those whose ids stand there in quotes.
    const DESCRIPTION: &str;

    /// Finds out which model this is, and readies the port.
    fn start(control: &Control<'_, impl Host>) -> Result<Self>;

    /// The most bytes that the chip holds on their way to the wire.
    fn send_buffer(&self) -> u32;

    /// Also turns flow control off: an earlier program may have left it on, and it would hold up or swallow bytes.
    /// The rate is above 0, and there are 5 to 8 data bits.
    fn set_line_coding(&self, control: &Control<'_, impl Host>, coding: LineCoding) -> Result<()>;

    /// Turns these lines on and the others off.
    fn set_control_lines(&self, control: &Control<'_, impl Host>, lines: ControlLines) -> Result<()>;

    /// Takes out of a packet what did not come from the wire. Gives the fault that this tells of, if any, in words
    /// that can follow the device's id.
    fn strip_status(&self, _packet: &mut Vec<u8>) -> Option<&'static str> {
        None
    }
}

/// A chip's control pipe. Each `what` names the thing that is set or read, for the error.
pub struct Control<'a, H: Host>(pub(crate) &'a Link<H>);

impl<H: Host> Control<'_, H> {
    /// The device descriptor.
    pub fn device(&self) -> &DeviceDescriptor {
        self.0.descriptor()
    }

    /// The number of the port's interface.
    pub fn interface(&self) -> u8 {
        self.0.found.place.interface
    }

    /// Sends a request that the chip must take.
    pub fn set(&self, what: &str, setup: TransferSetup, data: &[u8]) -> Result<()> {
        let sent = self.0.handle.transfer(Request::control_out(setup, data));
        Ok(sent.map(drop).doing(&format!("cannot set {what} of {}", self.0.id()))?)
    }

    /// Sends a request that clones refuse or ignore.
    pub fn offer(&self, what: &str, setup: TransferSetup) -> Result<()> {
        let sent = self.0.offer(Request::control_out(setup, &[]).timeout_ms(OFFER_TIMEOUT_MS));
        Ok(sent.doing(&format!("cannot set {what} of {}", self.0.id()))?)
    }

    /// Reads exactly `N` bytes. `None` if the chip has no such request.
    pub fn get_if_any<const N: usize>(&self, what: &str, setup: TransferSetup) -> Result<Option<[u8; N]>> {
        let doing = format!("cannot read {what} of {}", self.0.id());
        let reply = match self.0.handle.transfer(Request::control_in(setup, N as u16)) {
            Err(Error::Pipe) => return Ok(None),
            reply => reply.doing(&doing)?,
        };
        let short = |reply: Vec<u8>| format!("{doing}: it sent {} of {N} bytes", reply.len());
        reply.try_into().map(Some).map_err(|reply| ErrorKind::Protocol.because(short(reply)))
    }

    /// Reads exactly `N` bytes.
    pub fn get<const N: usize>(&self, what: &str, setup: TransferSetup) -> Result<[u8; N]> {
        let refused = || ErrorKind::Stall.because(format!("{} refuses to give {what}", self.0.id()));
        self.get_if_any(what, setup)?.ok_or_else(refused)
    }
}

/// The number that CDC (PSTN 6.3.11), FTDI and Silicon Labs all give a parity.
pub fn parity_code(parity: Parity) -> u8 {
    match parity {
        Parity::None => 0,
        Parity::Odd => 1,
        Parity::Even => 2,
        Parity::Mark => 3,
        Parity::Space => 4,
    }
}

/// The same, for stop bits.
pub fn stop_bits_code(stop_bits: StopBits) -> u8 {
    match stop_bits {
        StopBits::One => 0,
        StopBits::OneAndAHalf => 1,
        StopBits::Two => 2,
    }
}

/// DTR in bit 0 and RTS in bit 1, as the same three have them.
pub fn dtr_rts_bits(lines: ControlLines) -> u16 {
    u16::from(lines.contains(ControlLines::DTR)) | u16::from(lines.contains(ControlLines::RTS)) << 1
}
