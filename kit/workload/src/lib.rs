//! Work on a volume, written once for native, monolithic and composed builds.
//!
//! `usbstack bench` puts it on top of a stack as a [`command`], and [`monolith!`] links it with drivers.
//! The project's own benchmarks run the same [`Files`].

pub mod command;
mod content;
mod files;
mod tree;
mod walk;

use serde::{Deserialize, Serialize};

pub use content::{Check, Content};
pub use files::{Crossing, Files, Work};
pub use tree::Tree;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Monotonic nanoseconds.
pub type Clock = fn() -> u64;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub done: Done,
    /// For the work itself, without opening the device.
    pub nanoseconds: u64,
    /// When each event arrived, if the job asked.
    pub arrivals: Vec<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Done {
    /// Files, reads or events.
    pub items: u64,
    pub bytes: u64,
}

impl Done {
    pub fn add(&mut self, bytes: u64) {
        self.items += 1;
        self.bytes = self.bytes.saturating_add(bytes);
    }
}
