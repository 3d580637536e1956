//! What the benchmarks do. Each job is written once, over the trait that an application sees.
//!
//! It runs natively, in a monolith that holds the drivers too, or as the application of a composed stack.

#[doc(hidden)]
pub mod guest;
mod latency;
mod storage_stack;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use latency::{PadEvents, SerialReads};
pub use usbstack_workload_app::{Check, Clock, Content, Crossing, Done, Files, Outcome, Result, Tree, Work};

pub trait Job: Serialize + DeserializeOwned {
    /// Runs with the drivers linked in: natively, or as a monolith.
    fn run_with_drivers(&self, host: impl usbstack_usb::Host + Clone, now: Clock) -> Result<Outcome>;
}
