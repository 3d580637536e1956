//! What the USB/IP tests, benchmarks and fuzzers share. Everything here stays on loopback.

pub mod fuzz;
mod proxy;
pub mod raw;
mod rig;
pub mod scripted;

pub use proxy::DelayProxy;
pub use rig::{Log, Rig, eventually, serve};
