//! The real binary and its runtime, on emulated devices. These tests are quick, and need no root.

mod catalogue;
#[path = "../common/mod.rs"]
mod common;
mod compose;
mod emulated_stick;
mod files;
mod formats;
mod gamepad;
mod host;
mod json_errors;
mod kit;
mod mappings;
mod panics;
mod repair;
mod replay;
mod serial;
mod systems;
mod usbip;
mod whole_stick;
