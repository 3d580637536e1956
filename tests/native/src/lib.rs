//! Harnesses for testing drivers and back ends as plain Rust, with neither Wasmtime nor the command.
//!
//! The tests of the command, the fuzzers and the benchmarks borrow them.

pub mod conformance;
pub mod formats;
pub mod input;
pub mod scsi;
pub mod usbip;
pub mod volumes;
