//! Work of many small messages. The device times it, so that no clock is read in the loop.

use serde::{Deserialize, Serialize};
use usbstack_cdc_acm::CdcAcm;
use usbstack_hid_gamepad::HidGamepad;
use usbstack_input::{Gamepad, Pad};
use usbstack_serial::{Port, Serial};
use usbstack_usb::Host;
use usbstack_usb_hid::UsbHid;

use crate::{Clock, Job, Outcome, Result};

/// Reads have a timeout, as in the real applications, but it is never reached.
const TIMEOUT_MS: u32 = 10_000;

/// Reads a port that keeps sending `message`.
#[derive(Serialize, Deserialize)]
pub struct SerialReads {
    pub count: u64,
    pub message: Vec<u8>,
}

/// Reads a pad whose sticks count its reports.
#[derive(Serialize, Deserialize)]
pub struct PadEvents {
    pub count: u64,
    pub note_arrivals: bool,
}

/// By words, as a native `memcmp` goes. Wasm's takes a byte at a time, and the check is not what is being compared.
fn is_same(one: &[u8], other: &[u8]) -> bool {
    let ((words, rest), (other_words, other_rest)) = (one.as_chunks(), other.as_chunks());
    let is_equal = |(a, b): (&[u8; 8], &[u8; 8])| u64::from_ne_bytes(*a) == u64::from_ne_bytes(*b);
    one.len() == other.len() && words.iter().zip(other_words).all(is_equal) && rest.iter().eq(other_rest)
}

impl SerialReads {
    pub fn run(&self, serial: impl Serial, _: Clock) -> Result<Outcome> {
        let id = serial.list_ports(&[], 0)?.first().ok_or("found no port")?.id;
        let (mut port, mut outcome) = (serial.open(id, TIMEOUT_MS)?, Outcome::default());
        for index in 0..self.count {
            let bytes = port.read()?;
            if !is_same(&bytes, &self.message) {
                return Err(format!("read {index} gave {bytes:?}").into());
            }
            outcome.done.add(bytes.len() as u64);
        }
        Ok(outcome)
    }
}

impl Job for SerialReads {
    fn run_with_drivers(&self, host: impl Host + Clone, now: Clock) -> Result<Outcome> {
        self.run(CdcAcm(host), now)
    }
}

impl PadEvents {
    pub fn run(&self, gamepad: impl Gamepad, now: Clock) -> Result<Outcome> {
        let id = gamepad.list_pads(&[], 0)?.first().ok_or("found no pad")?.device.id;
        let (mut pad, mut outcome) = (gamepad.open(id, TIMEOUT_MS)?, Outcome::default());
        for number in 1..=self.count {
            let state = pad.read()?;
            outcome.arrivals.extend(self.note_arrivals.then(now));
            if state.map(|state| state.left_stick.x as u64 | (state.right_stick.x as u64) << 15) != Some(number) {
                return Err(format!("report {number} gave {state:?}").into());
            }
            outcome.done.add(0);
        }
        Ok(outcome)
    }
}

impl Job for PadEvents {
    fn run_with_drivers(&self, host: impl Host + Clone, now: Clock) -> Result<Outcome> {
        self.run(HidGamepad(UsbHid(host)), now)
    }
}
