//! Each check leaves its devices as it found them, so that a rig can serve many.

pub mod control;
pub mod data;
pub mod early_end;
pub mod isochronous;
pub mod settings;
pub mod streams;
pub mod unplug;
