//! Tests against a real Linux kernel. Run them with `./justw test-kernel`.
//!
//! A module boots a QEMU guest of its own, which lasts until the process ends. So the recipe runs one module at a time.

#[path = "../common/mod.rs"]
mod common;
mod conformance;
mod discovery;
mod input;
mod lab;
mod libusb;
mod merging;
mod mount;
mod replay;
mod serial;
mod uas;
mod usbip;
mod volumes;
mod whole_stick;
