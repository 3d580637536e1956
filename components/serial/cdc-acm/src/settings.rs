//! The requests of PSTN 6.3. A device may refuse both.

use usbstack_class::{Doing, Link};
use usbstack_serial::{ControlLines, ErrorKind, LineCoding, Result};
use usbstack_serial_transport::{dtr_rts_bits, parity_code, stop_bits_code};
use usbstack_usb::{Error, Handle, Host, Request, TransferSetup};
use zerocopy::little_endian::U32;
use zerocopy::{Immutable, IntoBytes};

const CLASS_OUT: u8 = 0x21;
const SET_LINE_CODING: u8 = 0x20;
const SET_CONTROL_LINE_STATE: u8 = 0x22;

/// PSTN 6.3.11.
#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct WireCoding {
    dte_rate: U32,
    char_format: u8,
    parity_type: u8,
    data_bits: u8,
}

pub fn set_line_coding<H: Host>(link: &Link<H>, coding: LineCoding) -> Result<()> {
    let LineCoding { baud: baud @ 1.., data_bits: data_bits @ (5..=8 | 16), parity, stop_bits } = coding else {
        return Err(ErrorKind::InvalidArgument.because("a line has a baud rate above 0, and 5 to 8 or 16 data bits"));
    };
    let (char_format, parity_type) = (stop_bits_code(stop_bits), parity_code(parity));
    let wire = WireCoding { dte_rate: baud.into(), char_format, parity_type, data_bits };
    set(link, "the baud rate and framing", SET_LINE_CODING, 0, wire.as_bytes())
}

/// PSTN 6.3.12.
pub fn set_control_lines<H: Host>(link: &Link<H>, lines: ControlLines) -> Result<()> {
    set(link, "DTR and RTS", SET_CONTROL_LINE_STATE, dtr_rts_bits(lines), &[])
}

fn set<H: Host>(link: &Link<H>, what: &str, request: u8, value: u16, data: &[u8]) -> Result<()> {
    let setup = TransferSetup::new(CLASS_OUT, request, value, link.found.place.interface.into());
    match link.handle.transfer(Request::control_out(setup, data)) {
        Err(Error::Pipe) => Err(ErrorKind::Unsupported.because(format!("{} refuses to set {what}", link.id()))),
        sent => Ok(sent.map(drop).doing(&format!("cannot set {what}"))?),
    }
}
