//! Emulated USB devices, modelled at their endpoints.
//!
//! [`Emulator`] is a back end. A device is a [`Model`] plugged into it: the bus does what all devices and
//! host controllers have in common, and the model answers for its class.

#![deny(missing_docs)]

mod bus;
mod descriptors;
pub mod gadget;
mod model;
pub mod pad;
mod parallel;
pub mod serial;
pub mod storage;

pub use bus::{Emulator, Port, System};
pub use descriptors::Descriptors;
pub use model::{Event, Model, Reply, Token};
pub use parallel::Parallel;
