//! The Xbox 360 pad's driver, with one flaw or none.

#![no_main]

#[path = "../flaw.rs"]
mod flaw;

use flaw::has;
use usbstack_input::*;
use usbstack_usb::Wasi;
use usbstack_xinput::Xinput;

#[derive(Default)]
struct Flawed<T>(T);

impl<G: Gamepad> Gamepad for Flawed<G> {
    type Pad = Flawed<G::Pad>;

    fn list_pads(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<Candidate>> {
        self.0.list_pads(seen, if has("never-waits") { 0 } else { wait_ms })
    }

    fn open(&self, id: DeviceId, timeout_ms: u32) -> Result<Self::Pad> {
        self.0.open(id, timeout_ms).map(Flawed)
    }
}

impl<P: Pad> Pad for Flawed<P> {
    fn info(&self) -> PadInfo {
        self.0.info()
    }

    fn read(&mut self) -> Result<Option<State>> {
        match self.0.read() {
            Ok(None) if has("repeats-states") => Ok(Some(State::REST)),
            Err(_) if has("ignores-unplug") => Ok(None),
            state => state,
        }
    }

    fn rumble(&mut self, motors: Motors) -> Result<()> {
        self.0.rumble(motors)
    }
}

export_gamepad!(Flawed<Xinput<Wasi>>);
