//! A gamepad that is not HID. It reads the face buttons and the left stick of a wired Xbox 360 pad.

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use usbstack_class::{Doing, Link, Reader};
use usbstack_input::{Buttons, Candidate, DeviceId, ErrorKind, Gamepad, Motors, Pad, PadInfo, Result, State, Stick};
use usbstack_usb::{Host, TransferType};

const REPORT_LENGTH: u32 = 20;
/// From bit 4 of a report's fourth byte.
const FACE_BUTTONS: [Buttons; 4] = [Buttons::SOUTH, Buttons::EAST, Buttons::WEST, Buttons::NORTH];

/// Whether an interface with this class, subclass and protocol is the pad's.
fn drives(interface: [u8; 3]) -> bool {
    interface == [0xff, 0x5d, 0x01]
}

/// `None` for a message that is no report. It comes from the device, so it can have any length.
fn decode(report: &[u8]) -> Option<State> {
    let [0, _, _, face, _, _, x_low, x_high, y_low, y_high, ..] = *report else {
        log::debug!("passed over {report:02x?}");
        return None;
    };
    let buttons =
        (4..8_u8).zip(FACE_BUTTONS).filter(|(bit, _)| face >> bit & 1 != 0).map(|(_, button)| button).collect();
    let (x, y) = (i16::from_le_bytes([x_low, x_high]), i16::from_le_bytes([y_low, y_high]));
    // The standard layout starts at -32767, and down is positive.
    Some(State { buttons, left_stick: Stick { x: x.max(-i16::MAX), y: y.saturating_neg() }, ..State::REST })
}

#[derive(Default)]
pub struct Driver<H>(pub H);

pub struct OpenPad<H: Host> {
    reader: Reader<H>,
    link: Link<H>,
    info: PadInfo,
    state: State,
}

impl<H: Host + Clone> Gamepad for Driver<H> {
    type Pad = OpenPad<H>;

    fn list_pads(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<Candidate>> {
        let devices = usbstack_class::list(&self.0, drives, seen, wait_ms)?;
        Ok(devices.into_iter().map(|device| Candidate { device, known: true }).collect())
    }

    fn open(&self, id: DeviceId, timeout_ms: u32) -> Result<OpenPad<H>> {
        let link = Link::open(self.0.clone(), drives, id.into())?;
        let input = link.interface.endpoint_in(TransferType::Interrupt);
        let input = input.ok_or_else(|| ErrorKind::Protocol.because("the pad has no endpoint for its reports"))?;
        let info = PadInfo { device: link.found.into(), name: link.name()?, rumble: false };
        Ok(OpenPad { reader: Reader::new(input, REPORT_LENGTH, timeout_ms), link, info, state: State::REST })
    }
}

impl<H: Host> Pad for OpenPad<H> {
    fn info(&self) -> PadInfo {
        self.info.clone()
    }

    fn read(&mut self) -> Result<Option<State>> {
        let report = self.reader.read_report(&self.link).doing("cannot read a report")?;
        Ok(decode(&report).and_then(|next| self.state.change_to(next)))
    }

    fn rumble(&mut self, _: Motors) -> Result<()> {
        Err(ErrorKind::Unsupported.because("this driver runs no motors"))
    }
}
