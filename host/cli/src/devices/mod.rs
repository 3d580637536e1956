//! Where devices come from, and which of them the user's flags leave.

mod hold;
pub mod interfaces;
pub mod transports;
mod unmounted;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, bail, ensure};
use usbstack_backend::{Backend, Device, DeviceInfo};
use usbstack_capture::Capture;
use usbstack_libusb::Libusb;
use usbstack_storage::ErrorKind;
use usbstack_wasi_usb::{Granted, Grants, Rule};

use self::hold::Holding;
pub use self::hold::give_back;
use self::transports::Drivable;
use crate::emulate::{Access, EmulateArgs};
use crate::remote::RemoteArgs;
use crate::staging::{self, InUse};
use crate::{FAILURE, Status};

#[derive(Clone, Default, clap::Args)]
pub struct DeviceArgs {
    /// Use only devices with these ids
    #[arg(short, long, value_name = "VID:PID", value_parser = ids)]
    pub device: Option<Rule>,
    /// Use only the device in this port, such as 1-2
    #[arg(long, value_name = "ID", value_parser = bus_id)]
    pub bus_id: Option<Rule>,
    /// Grant VID:PID, VID:*, a bus id, class=NAME or all. Built-in commands grant what they need, and this narrows it
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    pub allow: Vec<Rule>,
    /// Hide what a rule names, whatever is allowed
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    pub deny: Vec<Rule>,
    /// Record USB traffic in a pcap file that Wireshark decodes
    #[arg(long, value_name = "FILE")]
    capture: Option<PathBuf>,
    /// The stick is not mounted, so write without asking. Only macOS asks
    #[arg(long)]
    unmounted: bool,
    #[arg(skip)]
    recording: OnceLock<Arc<Capture>>,
    #[arg(skip)]
    opened: OnceLock<Arc<dyn Backend>>,
    /// These flags are those of the second stick in a copy.
    #[arg(skip)]
    is_second: bool,
    #[command(flatten)]
    pub emulate: EmulateArgs,
    #[command(flatten)]
    pub remote: RemoteArgs,
}

fn ids(text: &str) -> Result<Rule, &'static str> {
    let rule = text.parse().ok().filter(|rule| matches!(rule, Rule::Product(..) | Rule::Vendor(_)));
    rule.ok_or("expected VID:PID in hex, such as 0781:5581")
}

fn bus_id(text: &str) -> Result<Rule, &'static str> {
    text.parse().ok().filter(|rule| matches!(rule, Rule::BusId(_))).ok_or("expected a bus id, such as 1-2 or 1-2.4")
}

pub fn ids_or_bus_id(text: &str) -> Result<Rule, &'static str> {
    ids(text).or(bus_id(text)).map_err(|_| "expected VID:PID in hex, such as 0781:5581, or a bus id, such as 1-2")
}

impl DeviceArgs {
    /// Those of a second stick on the same bus, which `rule` names.
    pub fn second(&self, rule: Rule) -> Result<Self> {
        self.backend(Access::WriteIfPermitted)?;
        let deny = self.deny.iter().chain(&self.bus_id).cloned().collect();
        Ok(Self { device: Some(rule), bus_id: None, deny, is_second: true, ..self.clone() })
    }

    /// Those of a second stick that is an image, on a bus of its own.
    pub fn second_image(image: PathBuf) -> Self {
        Self { emulate: EmulateArgs::of_image(image), is_second: true, ..Self::default() }
    }

    /// The same flags, for a new bus of these devices.
    pub fn on_new_bus(&self, emulate: EmulateArgs) -> Self {
        Self { emulate, opened: OnceLock::new(), ..self.clone() }
    }

    /// The same, with no access to `device`.
    pub fn without(&self, device: &DeviceInfo) -> Self {
        Self { deny: self.deny.iter().cloned().chain([Rule::BusId(device.bus_id())]).collect(), ..self.clone() }
    }

    /// The devices that the flags leave. `access` is for images.
    pub fn open(&self, access: Access) -> Result<Devices> {
        Ok(self.leave(self.backend(access)?))
    }

    /// As [`open`](Self::open), but a device that one stack has closed stays ours until [`give_back`].
    pub fn open_and_hold(&self, access: Access) -> Result<Devices> {
        Ok(self.leave(Arc::new(Holding(self.backend(access)?))))
    }

    /// There is one for the whole command, with the access that was first asked for.
    fn backend(&self, access: Access) -> Result<Arc<dyn Backend>> {
        if let Some(backend) = self.opened.get() {
            return Ok(backend.clone());
        }
        let backend: Arc<dyn Backend> = match (self.emulate.backend(access)?, self.remote.backend()?) {
            (Some(_), Some(_)) => bail!("--remote cannot be combined with -i or --emulate, or with --replay"),
            (Some(backend), None) | (None, Some(backend)) => backend,
            (None, None) => Arc::new(Libusb::new().context("cannot start libusb")?),
        };
        let backend = self.captured(backend)?;
        Ok(self.opened.get_or_init(|| backend).clone())
    }

    fn leave(&self, backend: Arc<dyn Backend>) -> Devices {
        let allowed = if self.allow.is_empty() { vec![Rule::All] } else { self.allow.clone() };
        let granted = Devices(backend).within(Grants::default().allow(allowed).deny(self.deny.clone()));
        let chosen = [&self.device, &self.bus_id].into_iter().flatten();
        chosen.fold(granted, |devices, rule| devices.only([rule.clone()]))
    }

    fn captured(&self, backend: Arc<dyn Backend>) -> Result<Arc<dyn Backend>> {
        let Some(path) = &self.capture else { return Ok(backend) };
        let capture = Capture::new(backend, path).with_context(|| format!("cannot capture to {}", path.display()))?;
        Ok(self.recording.get_or_init(|| Arc::new(capture)).clone())
    }

    /// The command's outcome, unless a driver departed from `--replay`, or `--capture` could not write everything.
    pub fn finish_capture(&self, outcome: Result<Status>) -> Result<Status> {
        self.emulate.finish_replay(matches!(outcome, Ok(FAILURE) | Err(_)))?;
        let Some((path, recording)) = self.capture.as_ref().zip(self.recording.get()) else { return outcome };
        // Not as a source: a closed pipe would pass for stdout's, which is no failure.
        recording.finish().map_err(|error| anyhow!("the capture in {} is incomplete: {error}", path.display()))?;
        outcome
    }

    /// The images and the capture, which no output may replace.
    pub fn files_in_use(&self) -> Vec<InUse<'_>> {
        self.images().chain(self.capture.as_deref().map(|path| ("capture", path))).collect()
    }

    /// Fails if `--capture` would replace an image or one of `inputs`. Call it before the devices are opened.
    pub fn refuse_capture_onto<'a>(&'a self, inputs: impl Iterator<Item = InUse<'a>>) -> Result<()> {
        let inputs = Vec::from_iter(self.images().chain(inputs));
        self.capture.iter().try_for_each(|path| staging::refuse_output_onto(path, &inputs))
    }

    fn images(&self) -> impl Iterator<Item = InUse<'_>> {
        let replayed = self.emulate.replay.as_deref().map(|path| ("replayed capture", path));
        self.emulate.image.iter().map(|path| (staging::IMAGE, path.as_path())).chain(replayed)
    }

    /// The only one of `found`. `kind` is what messages call it, such as "stick".
    pub fn the_one<'a>(&self, kind: &str, mut found: Vec<Drivable<'a>>) -> Result<Drivable<'a>> {
        let hint = match (self.is_narrowed(), self.allow.is_empty() && self.deny.is_empty()) {
            _ if self.is_second => " that matches --to, besides the source",
            (true, _) => " that matches -d or --bus-id",
            (false, false) => " that --allow and --deny leave",
            (false, true) => "",
        };
        let names = found.iter().map(|each| name(each.device.info())).collect::<Vec<_>>().join(", ");
        let flags = if self.is_second { "--to and its bus id" } else { "-d VID:PID or --bus-id ID" };
        ensure!(
            found.len() <= 1,
            ErrorKind::Ambiguous.because(format!("found several {kind}s ({names}); pick one with {flags}"))
        );
        let image = if kind == "stick" && hint.is_empty() { ", and -i FILE reads an image" } else { "" };
        let none = || {
            ErrorKind::NoDisk.because(format!("found no {kind}{hint}; `usbstack list` shows what is plugged in{image}"))
        };
        Ok(found.pop().ok_or_else(none)?)
    }

    /// Whether the user has pointed at a device.
    pub fn is_narrowed(&self) -> bool {
        self.device.is_some() || self.bus_id.is_some()
    }
}

/// A back end under some grants.
pub struct Devices(Arc<dyn Backend>);

impl Devices {
    fn within(&self, grants: Grants) -> Self {
        Self(Arc::new(Granted::new(self.0.clone(), grants)))
    }

    /// What any of `rules` covers of these devices.
    pub fn only(&self, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.within(Grants::default().allow(rules))
    }

    /// By its ids too, so that another device plugged into the same port is not granted.
    pub fn just(&self, device: &DeviceInfo) -> Self {
        let (vendor, product) = device.id();
        self.only([Rule::BusId(device.bus_id())]).only([Rule::Product(vendor, product)])
    }

    pub fn backend(&self) -> Arc<dyn Backend> {
        self.0.clone()
    }

    pub fn list(&self) -> Result<Vec<Arc<dyn Device>>> {
        self.0.devices().context("cannot list USB devices")
    }
}

/// Such as `0781:5581 at 1-2`.
pub fn name(device: &DeviceInfo) -> String {
    let (vendor, product) = device.id();
    format!("{vendor:04x}:{product:04x} at {}", device.bus_id())
}
