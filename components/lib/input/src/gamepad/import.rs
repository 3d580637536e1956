use self::bindings::usbstack::input::gamepad;
use crate::{Candidate, DeviceId, Gamepad, Motors, Pad, PadInfo, Result, State};

#[allow(unsafe_code)]
mod bindings {
    bind!(
        "package usbstack:bindings; world gamepad-import { import usbstack:input/gamepad@0.1.0; }",
        "usbstack:input/gamepad@0.1.0"
    );
}

/// The `gamepad` that a component imports.
#[derive(Clone, Copy, Default)]
pub struct ImportedGamepad;

/// A pad that [`ImportedGamepad`] opened.
pub struct ImportedPad(gamepad::Pad);

impl Gamepad for ImportedGamepad {
    type Pad = ImportedPad;

    fn list_pads(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<Candidate>> {
        gamepad::list_pads(seen, wait_ms)
    }

    fn open(&self, id: DeviceId, timeout_ms: u32) -> Result<ImportedPad> {
        gamepad::open(id, timeout_ms).map(ImportedPad)
    }
}

impl Pad for ImportedPad {
    fn info(&self) -> PadInfo {
        self.0.info()
    }

    fn read(&mut self) -> Result<Option<State>> {
        self.0.read()
    }

    fn rumble(&mut self, motors: Motors) -> Result<()> {
        self.0.rumble(motors)
    }
}
