//! The list application: devices and their descriptors.

mod json;
mod survey;
mod text;

use std::io::{self, Write};
use std::time::Duration;

use usbstack_app::{FAILURE, Output, SUCCESS, Status, complain, fail, printable_json};
use usbstack_usb::bindings::wasi::usb::hotplug::{self, Event};
use usbstack_usb::{Device, Error, Host, Wasi};

use survey::Survey;

/// The variable in which a host can give the bus ids that WASI USB lacks, as words of `BUS:ADDRESS=BUS-ID`.
pub const BUS_IDS: &str = "USBSTACK_BUS_IDS";

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// List USB devices
#[derive(Debug, clap::Parser)]
#[command(name = "list")]
#[non_exhaustive]
pub struct Arguments {
    /// Show configurations, interfaces and endpoints
    #[arg(short, long)]
    pub verbose: bool,
    /// Print a line of JSON for each device, with all its descriptors
    #[arg(long)]
    pub json: bool,
    /// Go on, and report devices as they arrive and leave
    #[arg(long)]
    pub watch: bool,
}

enum Failure {
    Usb(Error),
    Output(io::Error),
}

pub fn run(arguments: Arguments) -> Status {
    match list(&arguments) {
        Ok(()) | Err(Failure::Usb(Error::Interrupted)) => return SUCCESS,
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => return SUCCESS,
        Err(Failure::Output(error)) => fail("io", None, format_args!("cannot write to stdout: {error}")),
        Err(Failure::Usb(error)) => fail("other", None, format_args!("cannot list devices: {}", error.cause())),
    }
    FAILURE
}

fn list(arguments: &Arguments) -> Result<(), Failure> {
    let mut out = Output::stdout();
    let mut print = |event: Option<&str>, survey: &Survey| {
        let lines = if arguments.json {
            format!("{}\n", printable_json(&json::device(event, survey).to_string()))
        } else {
            text::device(event, survey, arguments.verbose && event != Some("left"))
        };
        out.write_all(lines.as_bytes()).map_err(Failure::Output)?;
        if !survey.other_roles.is_empty() && event != Some("left") {
            let (id, roles) = (survey.descriptor.id(), survey.other_roles.join(" and "));
            complain(format_args!("warning: the stick {id} is also {roles}"));
        }
        Ok(())
    };
    let survey = |device| Survey::of(&device, arguments.verbose || arguments.json);

    if arguments.watch {
        hotplug::enable_hotplug().map_err(Failure::Usb)?;
    }
    let mut shown = Vec::new();
    for device in Wasi.devices().map_err(Failure::Usb)? {
        shown.push(survey(device));
        print(None, &shown[shown.len() - 1])?;
    }
    if !arguments.watch {
        if shown.is_empty() {
            complain("found no USB device");
        }
        return Ok(());
    }
    loop {
        Wasi.pause(POLL_INTERVAL);
        let events = hotplug::poll_events();
        // Events lack the descriptor and the location. This call also brings word of Ctrl-C.
        let mut present = Wasi.devices().map_err(Failure::Usb)?;
        for (event, info, _) in events {
            let is_it =
                |at: &usbstack_usb::DeviceLocation| (at.bus_number, at.device_address) == (info.bus, info.address);
            let known = shown.iter().position(|survey| is_it(&survey.location));
            match (event, known, present.iter().position(|device| is_it(device.location()))) {
                (Event::LEFT, Some(index), _) => print(Some("left"), &shown.swap_remove(index))?,
                (Event::ARRIVED, None, Some(index)) => {
                    shown.push(survey(present.swap_remove(index)));
                    print(Some("arrived"), &shown[shown.len() - 1])?;
                }
                _ => {}
            }
        }
    }
}
