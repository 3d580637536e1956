//! The `usbstack` command: it picks devices and a stack, and runs the stack in a sandbox.

mod advice;
mod bindings;
mod command_line;
mod commands;
mod context;
mod derivations;
mod devices;
mod emulate;
mod failure;
mod feed;
mod frames;
mod invocation;
mod limits;
mod mappings;
mod meddling;
mod pads;
mod parts;
mod ports;
mod progress;
mod remote;
mod replay;
mod runner;
mod signals;
mod staging;
mod stats;
mod stick;
mod tap;
mod terminal;
mod testbed;
mod trap;
#[cfg(unix)]
mod write_behind;
mod zone;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Mutex;

/// An exit code.
type Status = u8;

const SUCCESS: Status = 0;
const FAILURE: Status = 1;
const USAGE: Status = 2;
const INTERRUPTED: Status = 130;
const TRAPPED: Status = 134;

fn main() -> ExitCode {
    commands::execute(std::env::args_os().collect()).unwrap_or_else(|error| failure::report(&error)).into()
}

/// Writes one line on stderr. The message may quote a device or a component: it is made printable here.
fn complain(message: impl Display) {
    _ = writeln!(io::stderr(), "usbstack: {}", usbstack_text::printable(&usbstack_app::with_advice(message)));
}

/// As [`complain`], for what is noticed each time that a device or a volume is looked at.
fn complain_once(message: String) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().unwrap().insert(message.clone()) {
        complain(message);
    }
}
