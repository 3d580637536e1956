//! The `gamepad` interface.

#[doc(hidden)]
pub mod export;
mod import;

pub use import::{ImportedGamepad, ImportedPad};

use crate::{Candidate, DeviceId, Motors, PadInfo, Result, State};

/// A gamepad driver. It shows each of its pads in one standard layout.
pub trait Gamepad {
    /// A pad that this driver has opened.
    type Pad: Pad;

    /// What is plugged in and may be a pad. It waits up to `wait_ms` for one that is not in `seen`.
    fn list_pads(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<Candidate>>;
    /// Takes a pad from the operating system's driver. `timeout_ms` is for each read, and 0 waits for ever.
    ///
    /// What proves not to be a pad is given back, with [`Unrecognized`](crate::ErrorKind::Unrecognized).
    fn open(&self, id: DeviceId, timeout_ms: u32) -> Result<Self::Pad>;
}

/// An open pad. Dropping it gives the pad back with its motors as they are, so stop them first.
pub trait Pad {
    /// What the pad is, and whether it can rumble.
    fn info(&self) -> PadInfo;
    /// Takes the oldest unread report, and gives the new state. `None` if nothing changed, or no report came in time.
    fn read(&mut self) -> Result<Option<State>>;
    /// Runs the motors at these speeds until the next call.
    fn rumble(&mut self, motors: Motors) -> Result<()>;
}
