//! Drives the wired Xbox 360 pad and its clones. They have no report descriptor: the layout is fixed.

mod report;

use usbstack_class::{Doing, Link, Reader};
use usbstack_input::{Candidate, DeviceId, ErrorKind, Gamepad, Motors, Pad, PadInfo, Result, State};
use usbstack_usb::{Host, Request, TransferSetup, TransferType};

pub use report::decode;

/// Vendor-specific.
pub const CLASS: u8 = 0xff;
const XBOX_360_SUBCLASS: u8 = 0x5d;
const WIRED_PAD_PROTOCOL: u8 = 0x01;

/// Asks for the pad's capabilities, as Windows and Linux do. Some clones report nothing until then.
const GET_CAPABILITIES: TransferSetup =
    TransferSetup { bm_request_type: VENDOR_IN_FROM_INTERFACE, b_request: 0x01, w_value: 0x0100, w_index: 0 };
const VENDOR_IN_FROM_INTERFACE: u8 = 0xc1;
/// Short, because other clones never answer it.
const CAPABILITIES_TIMEOUT_MS: u32 = 250;

/// Each message to the pad starts with its type and its length.
const RUMBLE: [u8; 2] = [0x00, 8];
/// Stops the ring from blinking, and lights its first quarter.
const PLAYER_ONE: [u8; 3] = [0x01, 0x03, 0x06];
const OUTPUT_TIMEOUT_MS: u32 = 1000;

/// Whether an interface with this class, subclass and protocol is a pad. The pad's other three are not.
pub fn drives(interface: [u8; 3]) -> bool {
    interface == [CLASS, XBOX_360_SUBCLASS, WIRED_PAD_PROTOCOL]
}

#[derive(Clone, Default)]
pub struct Xinput<H>(pub H);

pub struct XinputPad<H: Host> {
    reader: Reader<H>,
    link: Link<H>,
    info: PadInfo,
    state: State,
}

impl<H: Host + Clone> Gamepad for Xinput<H> {
    type Pad = XinputPad<H>;

    fn list_pads(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<Candidate>> {
        let devices = usbstack_class::list(&self.0, drives, seen, wait_ms)?;
        Ok(devices.into_iter().map(|device| Candidate { device, known: true }).collect())
    }

    fn open(&self, id: DeviceId, timeout_ms: u32) -> Result<XinputPad<H>> {
        let link = Link::open(self.0.clone(), drives, id.into())?;
        let Some(input) = link.interface.endpoint_in(TransferType::Interrupt) else {
            return Err(ErrorKind::Protocol.because(format!("{} has no endpoint for its reports", link.id())));
        };
        let output = link.interface.endpoint_out(TransferType::Interrupt);
        let info = PadInfo { device: link.found.into(), name: link.name()?, rumble: output.is_some() };
        let mut reader = Reader::new(input, report::LENGTH.into(), timeout_ms);
        reader.fill(&link).doing("cannot ask for reports")?;
        let capabilities = Request::control_in(GET_CAPABILITIES, report::LENGTH.into());
        link.offer(capabilities.timeout_ms(CAPABILITIES_TIMEOUT_MS)).doing("cannot start the pad")?;
        if let Some(output) = output {
            let light = Request::write(TransferType::Interrupt, output.endpoint_address, &PLAYER_ONE);
            link.offer(light.timeout_ms(OUTPUT_TIMEOUT_MS)).doing("cannot light the pad")?;
        }
        Ok(XinputPad { reader, link, info, state: State::REST })
    }
}

impl<H: Host> Pad for XinputPad<H> {
    fn info(&self) -> PadInfo {
        self.info.clone()
    }

    fn read(&mut self) -> Result<Option<State>> {
        let report = self.reader.read_report(&self.link).doing("cannot read a report")?;
        Ok(decode(&report).and_then(|next| self.state.change_to(next)))
    }

    fn rumble(&mut self, motors: Motors) -> Result<()> {
        let Some(output) = self.link.interface.endpoint_out(TransferType::Interrupt) else {
            return Err(ErrorKind::Unsupported.because(format!("{} has no motors", self.link.id())));
        };
        let [strong, weak] = motors.to_bytes();
        let sent = self.link.send(output, &[&RUMBLE[..], &[0, strong, weak, 0, 0, 0]].concat(), OUTPUT_TIMEOUT_MS);
        Ok(sent.doing("cannot set the motors")?)
    }
}
