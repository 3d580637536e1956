//! The gamepad and serial drivers, natively, on emulated devices.

mod adapters;
mod gamepad;
mod learning;
mod serial;
