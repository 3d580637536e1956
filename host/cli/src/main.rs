//! The `usbstack` command: it picks devices and a stack, and runs the stack in a sandbox.

mod args;
mod commands;
mod context;
mod devices;
mod emulate;
mod limits;
mod progress;
mod remote;
mod signals;
mod stack;
mod staging;
mod stats;
mod zone;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

/// An exit code.
type Status = u8;

const SUCCESS: Status = 0;
const FAILURE: Status = 1;
const USAGE: Status = 2;
const INTERRUPTED: Status = 130;
const TRAPPED: Status = 134;

fn main() -> ExitCode {
    let status = commands::execute(std::env::args_os().collect()).unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return SUCCESS;
        }
        complain(format_args!("{error:#}"));
        FAILURE
    });
    status.into()
}

/// Writes one line on stderr. The message may quote a device or a component: it is made printable here.
fn complain(message: impl Display) {
    _ = writeln!(io::stderr(), "usbstack: {}", usbstack_text::printable(&message.to_string()));
}
