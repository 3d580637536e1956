//! Asks for each control of a HID pad, and prints its mapping line. It runs on any driver of the `reports` interface.

mod gesture;
mod questions;

use std::io::Write;

use usbstack_app::{FAILURE, Output, SUCCESS, Status, complain, fail, kind_name, printable};
use usbstack_hid_gamepad::Joystick;
use usbstack_input::{ErrorKind, HidDevice, Reports, Result};
use usbstack_pad_mappings::Mapping;

use gesture::Watcher;

/// Ask for each control of a gamepad, and print its mapping line
#[derive(clap::Parser)]
#[command(name = "gamepad-learn")]
#[non_exhaustive]
pub struct Arguments {}

/// The whole application, on WASI's stdio.
pub fn main(driver: &impl Reports) -> Status {
    match run(driver, |text| complain(text)).map(|line| Output::stdout().write_all(format!("{line}\n").as_bytes())) {
        Ok(Ok(())) => return SUCCESS,
        Ok(Err(error)) => fail("io", None, format_args!("cannot write to stdout: {error}")),
        Err(error) if error.kind == ErrorKind::Interrupted => {}
        Err(error) => fail(&kind_name(error.kind), None, error),
    }
    FAILURE
}

/// Learns the first pad that is granted. What the person is to do goes to `say`.
pub fn run(driver: &impl Reports, mut say: impl FnMut(&str)) -> Result<Mapping> {
    let (mut device, joystick) = open(driver)?;
    let (info, name) = (device.info(), device.name()?);
    device.listen(joystick.longest_report(), 0)?;
    let name = if name.trim().is_empty() { info.vid_pid() } else { printable(&name).to_string() };
    say(&format!("learning {name}; move each control all the way, and let it go"));
    let bindings = questions::ask_all(&mut Watcher::new(|| Ok(joystick.decode(&device.read()?))), say)?;
    Ok(Mapping::new(info.vendor, info.product, &name, bindings))
}

/// The first HID interface that is a pad. If none is, the error that says the most.
fn open<R: Reports>(driver: &R) -> Result<(R::Device, Joystick)> {
    let mut errors = Vec::new();
    for found in driver.list_devices(&[], 0)? {
        let opened = driver.open(found.id).and_then(|mut device| {
            let joystick = Joystick::new(&device.descriptor()?, found.vendor, found.product)?;
            Ok((device, joystick))
        });
        match opened {
            Err(error) if error.kind != ErrorKind::Interrupted => errors.push(error),
            opened => return opened,
        }
    }
    let error = errors.into_iter().min_by_key(|error| error.kind == ErrorKind::Unrecognized);
    Err(error.unwrap_or_else(|| ErrorKind::Disconnected.because("no granted device has a HID interface")))
}
