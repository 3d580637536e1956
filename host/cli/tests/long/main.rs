//! Tests that take long, or need root, FUSE, a loop device or tshark. Run them with `./justw test-long`.

#[path = "../common/mod.rs"]
mod common;
mod faults;
mod files;
mod gamepad_8khz;
mod mount;
mod tshark;
