//! What the benchmarks do. Each job is written once, over the trait that an application sees.
//!
//! It runs natively, in a monolith that holds the drivers too, or as the application of a composed stack.

mod content;
mod files;
#[doc(hidden)]
pub mod guest;
mod latency;
mod storage_stack;
mod tree;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use content::{Check, Content};
pub use files::{Crossing, Files, Work};
pub use latency::{PadEvents, SerialReads};
pub use tree::Tree;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Monotonic nanoseconds.
pub type Clock = fn() -> u64;

pub trait Job: Serialize + DeserializeOwned {
    /// Runs with the drivers linked in: natively, or as a monolith.
    fn run_with_drivers(&self, host: impl usbstack_usb::Host + Clone, now: Clock) -> Result<Outcome>;
}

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
    fn add(&mut self, bytes: u64) {
        self.items += 1;
        self.bytes += bytes;
    }
}
