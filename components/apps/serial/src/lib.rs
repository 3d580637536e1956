//! Joins a serial port to stdin and stdout. It runs on any driver of the `serial` interface.

mod arguments;
mod relay;
mod stdin;

use std::io::{self, Write};

use usbstack_app::{FAILURE, Output, SUCCESS, Status, complain, fail, kind_name};
use usbstack_serial::{ControlLines, Error, ErrorKind, Port, PortId, Serial};

pub use arguments::Arguments;
pub use relay::{Input, Source};

/// Why [`run`] failed.
#[derive(Debug)]
#[non_exhaustive]
pub enum Failure {
    Port(Error),
    Stdin(io::Error),
    Stdout(io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Port(error)
    }
}

/// The whole application, on WASI's stdio.
pub fn main(driver: &impl Serial, arguments: &Arguments) -> Status {
    match run(driver, arguments, stdin::Stdin::new(), Output::stdout(), |note| complain(note)) {
        Ok(()) => return SUCCESS,
        Err(Failure::Port(error)) if error.kind == ErrorKind::Interrupted => {}
        Err(Failure::Stdout(error)) if error.kind() == io::ErrorKind::BrokenPipe => return SUCCESS,
        Err(Failure::Port(error)) => fail(&kind_name(error.kind), None, error),
        Err(Failure::Stdin(error)) => fail("io", None, format_args!("cannot read stdin: {error}")),
        Err(Failure::Stdout(error)) => fail("io", None, format_args!("cannot write to stdout: {error}")),
    }
    FAILURE
}

/// Opens the port, sets it up, relays both directions and hangs up. Remarks for a person go to `note`.
pub fn run(
    driver: &impl Serial,
    arguments: &Arguments,
    source: impl Source,
    out: impl Write,
    mut note: impl FnMut(&str),
) -> Result<(), Failure> {
    let mut port = driver.open(choose(driver, arguments.port)?, relay::TURN_MS)?;
    // A port with no wire behind it often has no settings either.
    let mut tolerate = |result: Result<(), Error>| match result {
        Err(error) if error.kind == ErrorKind::Unsupported => {
            note(&format!("{error}; going on without"));
            Ok(())
        }
        result => result,
    };
    tolerate(port.set_line_coding(arguments.line_coding()))?;
    tolerate(port.set_control_lines(arguments.control_lines()))?;
    let relayed = relay::relay(&mut port, source, out, arguments.linger, note);
    // Ctrl-C can land on this very request, but it comes only once. Other failures leave nothing to do.
    _ = port.set_control_lines(ControlLines::empty()).or_else(|_| port.set_control_lines(ControlLines::empty()));
    relayed
}

fn choose(driver: &impl Serial, index: usize) -> Result<PortId, Error> {
    let ports = driver.list_ports(&[], 0)?;
    ports.get(index).map(|port| port.id).ok_or_else(|| {
        ErrorKind::Disconnected.because(match ports.len() {
            0 => "no granted device has a serial port".into(),
            count => format!("there is no port {index}; --port takes 0 to {}", count - 1),
        })
    })
}
