//! `usbstack mount` on an emulated stick, with the kernel and real programs on top.

mod bad_input;
mod ending;
mod page_cache;
mod programs;
mod raw;
