use std::io::{self, IsTerminal};

use anyhow::{Context as _, Result};
use crossterm::terminal;
use usbstack_cdc_acm::{CONTROL_CLASS, DATA_CLASS};
use usbstack_serial_app::Arguments;
use usbstack_wasi_usb::Rule;

use super::interfaces;
use crate::context::{Context, Io};
use crate::devices::name;
use crate::emulate::Access;
use crate::{Status, complain, signals};

pub fn run(context: &Context) -> Result<Status> {
    let flags = &context.global.devices;
    let devices = flags.open(Access::Read)?;
    // The class alone would take in network adapters too.
    let mut ports = devices.list()?;
    ports.retain(|device| interfaces::of(&**device).into_iter().any(usbstack_cdc_acm::drives));
    let ports = devices.only(ports.iter().map(|device| Rule::BusId(device.info().bus_id())));
    let (one, device) = ports.the_one("CDC ACM serial device", flags)?;
    let granted = one.only([Rule::Classes(vec![CONTROL_CLASS, DATA_CLASS])]);
    let program = context.built_in("serial.wac")?;

    let _raw = if io::stdin().is_terminal() {
        complain(format_args!("{}; Ctrl-] quits", name(&device)));
        // First, since a signal that kills the process would leave the terminal raw.
        signals::listen()?;
        Some(RawMode::enter().context("cannot put the terminal in raw mode")?)
    } else {
        None
    };
    context.run(&program, &granted, Io::new(&context.forward::<Arguments>("serial")).with_stdin())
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
