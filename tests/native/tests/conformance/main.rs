//! The conformance checks, on each back end that needs no kernel.

mod capture;
mod emulator;
mod systems;
mod usbip;
