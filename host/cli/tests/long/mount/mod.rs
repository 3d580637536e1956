//! `usbstack mount` on an emulated stick, with the kernel and real programs on top.

mod bad_input;
mod ending;
mod programs;
mod raw;
