use std::io::{self, IsTerminal};

use anyhow::{Context as _, Result};
use crossterm::terminal;
use usbstack_serial_app::Arguments;

use crate::context::Context;
use crate::devices::name;
use crate::emulate::Access;
use crate::invocation::{Invocation, declared_by};
use crate::ports::{self, Port};
use crate::runner::Io;
use crate::{Status, complain, signals};

pub fn run(invocation: &Invocation) -> Result<Status> {
    Context::with(invocation, |context| {
        relay(context, &invocation.forward(&["serial"], &declared_by::<Arguments>()).words())
    })
}

fn relay(context: &Context, arguments: &[String]) -> Result<Status> {
    let Port { device, granted, file } = ports::find(context, &context.devices.open(Access::Read)?)?;
    let stack = context.parts.load(file)?;

    let _raw = if io::stdin().is_terminal() {
        complain(format_args!("{}; Ctrl-] quits", name(&device)));
        // First, since a signal that kills the process would leave the terminal raw.
        signals::listen()?;
        Some(RawMode::enter().context("cannot put the terminal in raw mode")?)
    } else {
        None
    };
    context.runner.run(&stack, &granted, Io::new(arguments).with_stdin())
}

/// While this lives, each key goes to the device as it is pressed, Ctrl-C included.
struct RawMode;

impl RawMode {
    fn enter() -> io::Result<Self> {
        terminal::enable_raw_mode().map(|()| Self)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // It fails only if the terminal is gone.
        _ = terminal::disable_raw_mode();
        // The device may have left the cursor anywhere in a line.
        _ = io::Write::write_all(&mut io::stderr(), b"\n");
    }
}
