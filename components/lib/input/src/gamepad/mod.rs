//! The `gamepad` interface.

#[doc(hidden)]
pub mod export;
mod import;

pub use import::{ImportedGamepad, ImportedPad};

use crate::{Candidate, DeviceId, Motors, PadInfo, Result, State};

pub trait Gamepad {
    type Pad: Pad;

    fn list_pads(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<Candidate>>;
    fn open(&self, id: DeviceId, timeout_ms: u32) -> Result<Self::Pad>;
}

pub trait Pad {
    fn info(&self) -> PadInfo;
    fn read(&mut self) -> Result<Option<State>>;
    fn rumble(&mut self, motors: Motors) -> Result<()>;
}
