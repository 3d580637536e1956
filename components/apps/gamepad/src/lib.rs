//! Shows a gamepad's state, live or as JSON. It runs on any driver of the `gamepad` interface.

mod event;
mod live;
mod session;

use std::io;

use usbstack_app::wasip2::cli::terminal_stdout::get_terminal_stdout;
use usbstack_app::{FAILURE, Output, SUCCESS, Status, complain, fail, kind_name};
use usbstack_input::{ErrorKind, Gamepad};

pub use event::Event;
use event::{Printer, Style};
pub use session::{Stop, run};

/// The exit code with `--no-wait`, when there is no pad or it has gone.
pub const NO_PAD: Status = 3;

/// The flags that `usbstack gamepad` shares.
#[derive(Clone, Debug, Default, clap::Args)]
#[non_exhaustive]
pub struct Options {
    /// Print one JSON line for each change
    #[arg(long)]
    pub json: bool,
    /// Let the triggers drive the motors
    #[arg(long)]
    pub rumble: bool,
    /// Exit with 3 when there is no pad or it is unplugged, instead of waiting for one
    #[arg(long)]
    pub no_wait: bool,
}

/// Show a gamepad's buttons, sticks and triggers
#[derive(Clone, Debug, Default, clap::Parser)]
#[command(name = "gamepad")]
#[non_exhaustive]
pub struct Arguments {
    #[command(flatten)]
    pub options: Options,
    /// Also try granted devices that are not known pads. This detaches their drivers for a moment
    #[arg(long)]
    pub probe: bool,
}

/// The whole application, on WASI's stdio.
pub fn main(driver: &impl Gamepad, arguments: &Arguments) -> Status {
    let style = match get_terminal_stdout() {
        _ if arguments.options.json => Style::Json,
        Some(_) => Style::Live,
        None => Style::Text,
    };
    let mut printer = Printer::new(Output::stdout(), style);
    let Err(stop) = run(driver, arguments, |event| printer.print(event), |note| complain(note));
    match stop {
        Stop::NoPad => return NO_PAD,
        Stop::Driver(error) if error.kind == ErrorKind::Interrupted => {}
        Stop::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => return SUCCESS,
        Stop::Driver(error) => fail(&kind_name(error.kind), None, error),
        Stop::Output(error) => fail("io", None, format_args!("cannot write to stdout: {error}")),
    }
    FAILURE
}
