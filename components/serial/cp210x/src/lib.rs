//! Drives Silicon Labs' CP210x USB serial chips. The protocol is the one that Linux's `cp210x` speaks.

mod flow;
mod part;

use usbstack_serial::{ControlLines, LineCoding, Result};
use usbstack_serial_transport::{Adapter, Chip, Control, dtr_rts_bits, parity_code, stop_bits_code};
use usbstack_usb::{Host, TransferSetup};
use zerocopy::IntoBytes;

use flow::Flow;
use part::Part;

const TO_INTERFACE: u8 = 0x41;
const FROM_INTERFACE: u8 = 0xc1;
const FROM_DEVICE: u8 = 0xc0;

const IFC_ENABLE: u8 = 0x00;
const SET_LINE_CTL: u8 = 0x03;
const SET_MHS: u8 = 0x07;
const PURGE: u8 = 0x12;
const SET_FLOW: u8 = 0x13;
const GET_FLOW: u8 = 0x14;
const EMBED_EVENTS: u8 = 0x15;
const SET_BAUDRATE: u8 = 0x1e;
const VENDOR_SPECIFIC: u8 = 0xff;

/// A value of VENDOR_SPECIFIC.
const GET_PARTNUM: u16 = 0x370b;
const BOTH_BUFFERS: u16 = 0x000f;
/// The high byte of SET_MHS says which lines to set.
const SET_DTR_AND_RTS: u16 = 0x0300;
/// The CP2108's, which is the largest.
const SEND_BUFFER: u32 = 1536;

/// The driver.
pub type Cp210x<H> = Adapter<Cp210xChip, H>;

/// One port of a CP210x.
pub struct Cp210xChip {
    part: Part,
    interface: u16,
}

impl Cp210xChip {
    fn request(&self, request: u8, value: u16) -> TransferSetup {
        TransferSetup::new(TO_INTERFACE, request, value, self.interface)
    }

    fn stop_flow_control(&self, control: &Control<'_, impl Host>) -> Result<()> {
        let setup = TransferSetup::new(FROM_INTERFACE, GET_FLOW, 0, self.interface);
        let flow: Flow = zerocopy::transmute!(control.get::<{ size_of::<Flow>() }>("the flow control", setup)?);
        // The request also drives DTR and RTS, so it is not sent without need.
        if flow.turned_off() == flow {
            return Ok(());
        }
        control.set("the flow control", self.request(SET_FLOW, 0), flow.turned_off().as_bytes())
    }
}

impl Chip for Cp210xChip {
    const DESCRIPTION: &str = include_str!("../driver.toml");

    fn start(control: &Control<'_, impl Host>) -> Result<Self> {
        let interface = control.interface().into();
        let setup = TransferSetup::new(FROM_DEVICE, VENDOR_SPECIFIC, GET_PARTNUM, interface);
        let number = control.get_if_any("the part number", setup)?.map(|[number]| number);
        let chip = Self { part: Part::of(number, control.interface()), interface };
        control.set("the UART", chip.request(IFC_ENABLE, 1), &[])?;
        // An earlier program may have had it put its status among the bytes.
        control.offer("the event mode", chip.request(EMBED_EVENTS, 0))?;
        // What it holds came before the port was opened, at whatever rate was set then.
        control.offer("the buffers", chip.request(PURGE, BOTH_BUFFERS))?;
        Ok(chip)
    }

    fn send_buffer(&self) -> u32 {
        SEND_BUFFER
    }

    fn set_line_coding(&self, control: &Control<'_, impl Host>, coding: LineCoding) -> Result<()> {
        self.part.check_framing(coding)?;
        let rate = self.part.rate(coding.baud)?;
        let framing = [parity_code(coding.parity) << 4 | stop_bits_code(coding.stop_bits), coding.data_bits];
        control.set("the baud rate", self.request(SET_BAUDRATE, 0), &rate.to_le_bytes())?;
        control.set("the framing", self.request(SET_LINE_CTL, u16::from_le_bytes(framing)), &[])?;
        self.stop_flow_control(control)
    }

    fn set_control_lines(&self, control: &Control<'_, impl Host>, lines: ControlLines) -> Result<()> {
        control.set("DTR and RTS", self.request(SET_MHS, SET_DTR_AND_RTS | dtr_rts_bits(lines)), &[])
    }
}
