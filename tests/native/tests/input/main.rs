//! The gamepad and serial drivers, natively, on emulated devices.

mod gamepad;
mod serial;
