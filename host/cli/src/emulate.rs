//! Emulated devices in place of real ones.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use usbstack_backend::{Backend, Speed};
use usbstack_emulator::gadget::{Isochronous, Loopback, SourceSink};
use usbstack_emulator::pad::Pad;
use usbstack_emulator::serial::{Adapter, Echo};
use usbstack_emulator::storage::{Fault, Medium, Stick};
use usbstack_emulator::{Emulator, Model, Parallel, System};
use usbstack_wasi_usb::Rule;

use crate::complain_once;
use crate::meddling::{Meddled, Meddling};
use crate::replay::Playing;

const DEFAULT_SECTOR_SIZE: u32 = 512;

#[derive(Clone, Default, clap::Args)]
pub struct EmulateArgs {
    /// Use an emulated stick that holds this disk image, in place of real devices
    #[arg(short, long, value_name = "IMAGE")]
    pub image: Vec<PathBuf>,
    /// Use an emulated device in place of real ones
    #[arg(long, value_name = "KIND", value_delimiter = ',', ignore_case = true)]
    emulate: Vec<Kind>,
    /// Make the emulated stick misbehave: NAME[=NUMBER][@COMMANDS], such as bad-tag@7 or bad-sector=2048
    #[arg(long, value_name = "FAULT", value_delimiter = ',')]
    fault: Vec<Fault>,
    /// Slow the emulated stick to its speed's pace: 400 MB/s at super, 40 MB/s at high
    #[arg(long)]
    pace: bool,
    /// The emulated stick's speed [default: super]
    #[arg(long, value_name = "SPEED", ignore_case = true)]
    stick_speed: Option<StickSpeed>,
    /// The emulated stick's sector size [default: what the image states, or 512]
    #[arg(long, value_name = "BYTES", value_parser = sector_size())]
    stick_sector_size: Option<u32>,
    /// The emulated stick's ids [default: 1209:0001]
    #[arg(long, value_name = "VID:PID", value_parser = product)]
    stick_id: Option<(u16, u16)>,
    /// Have the emulated bus behave as on this system [default: linux]
    #[arg(long, value_name = "SYSTEM", ignore_case = true)]
    emulate_system: Option<SystemName>,
    /// Use the devices in a usbmon capture, pcap or pcapng, in place of real ones
    #[arg(long, value_name = "FILE")]
    pub replay: Option<PathBuf>,
    /// That of the bus that was made last.
    #[arg(skip)]
    playing: Arc<Mutex<Option<Playing>>>,
    /// What `check` does to the devices.
    #[arg(skip)]
    pub meddling: Option<Meddling>,
    /// A stick works on its caller's thread, as in our own benchmarks, so that runs differ less.
    #[arg(skip)]
    pub is_in_step: bool,
}

/// What a command wants of an image. One that is not opened for writing is a write-protected stick.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// For a command that cannot know whether its guest or its client will write.
    WriteIfPermitted,
    /// For writing to a copy that no other program knows, and that needs no lock.
    Scratch,
}

impl Access {
    fn open(self, image: &Path) -> io::Result<Medium> {
        match self {
            Self::Read => return Medium::image(image)?.shared(),
            Self::Scratch => return Medium::writable_image(image),
            Self::Write | Self::WriteIfPermitted => {}
        }
        let is_forbidden = |kind| matches!(kind, ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem);
        match Medium::writable_image(image).and_then(Medium::exclusive) {
            Err(error) if self == Self::WriteIfPermitted && is_forbidden(error.kind()) => Self::Read.open(image),
            Err(error) if self == Self::WriteIfPermitted && error.kind() == ErrorKind::ResourceBusy => {
                let medium = Self::Read.open(image).or(Err(error))?;
                warn(image, "another program is reading it, so the stick is write-protected");
                Ok(medium)
            }
            opened => opened,
        }
    }
}

fn warn(image: &Path, what: impl std::fmt::Display) {
    // There is nowhere else to say it.
    _ = writeln!(io::stderr(), "usbstack: the image {}: {what}", image.display());
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Kind {
    /// The stick of -i, with UAS beside bulk-only
    Uas,
    /// The stick of -i, with UAS and no bulk-only
    UasOnly,
    /// The stick of -i, which is also a keyboard
    WithKeyboard,
    /// The stick of -i, which is also a network card
    WithNetwork,
    /// A HID gamepad that works each of its controls
    Gamepad,
    /// A HID gamepad that sends eight reports and unplugs itself
    GamepadBrief,
    /// A HID gamepad that sends 100,000 numbered reports at 8 kHz and unplugs itself
    #[value(name = "gamepad-8khz")]
    Gamepad8kHz,
    /// A wired Xbox 360 pad that works each of its controls
    Xinput,
    /// A serial port that sends back what it gets
    Serial,
    /// The same port, which keeps pausing
    SerialStalling,
    /// An FTDI serial adapter that sends back what it gets
    Ft232r,
    /// The same, with two ports
    Ft2232h,
    /// A Silicon Labs serial adapter that sends back what it gets
    Cp2102,
    /// The same, with two ports
    Cp2105,
    /// A WCH serial adapter that sends back what it gets
    Ch340,
    /// A test device that sends a pattern and swallows what it gets
    SourceSink,
    /// A test device that sends back what it gets
    Loopback,
    /// A test device with an isochronous stream each way
    Isochronous,
}

#[derive(Clone, Copy, ValueEnum)]
enum StickSpeed {
    Full,
    High,
    Super,
}

#[derive(Clone, Copy, ValueEnum)]
enum SystemName {
    Linux,
    Windows,
    Macos,
}

fn sector_size() -> impl TypedValueParser<Value = u32> {
    PossibleValuesParser::new(["512", "1024", "2048", "4096"]).try_map(|size| size.parse::<u32>())
}

fn product(text: &str) -> Result<(u16, u16), &'static str> {
    let Ok(Rule::Product(vendor, product)) = text.parse() else {
        return Err("expected VID:PID in hex, such as 0781:5581");
    };
    Ok((vendor, product))
}

impl EmulateArgs {
    pub fn of_image(image: PathBuf) -> Self {
        Self { image: vec![image], ..Self::default() }
    }

    pub fn is_given(&self) -> bool {
        !self.image.is_empty() || !self.emulate.is_empty() || self.replay.is_some()
    }

    pub fn system(&self) -> System {
        match self.emulate_system {
            Some(SystemName::Linux) | None => System::Linux,
            Some(SystemName::Windows) => System::Windows,
            Some(SystemName::Macos) => System::MacOs,
        }
    }

    /// These flags, and unless they name a kind of device, the same with each kind.
    pub fn with_each_kind(&self) -> impl Iterator<Item = Self> {
        let kinds = Kind::value_variants().iter().filter(|_| self.emulate.is_empty());
        [self.clone()].into_iter().chain(kinds.map(|&kind| Self { emulate: vec![kind], ..self.clone() }))
    }

    /// Fails if a driver departed from the capture of `--replay`.
    pub fn finish_replay(&self, has_failed: bool) -> Result<()> {
        self.playing.lock().unwrap().take().map_or(Ok(()), |playing| playing.finish(has_failed))
    }

    /// `None` unless a flag asks for an emulated device.
    pub fn backend(&self, access: Access) -> Result<Option<Arc<dyn Backend>>> {
        let stick_flags = [
            ("--emulate uas", self.emulate.contains(&Kind::Uas)),
            ("--emulate uas-only", self.emulate.contains(&Kind::UasOnly)),
            ("--emulate with-keyboard", self.emulate.contains(&Kind::WithKeyboard)),
            ("--emulate with-network", self.emulate.contains(&Kind::WithNetwork)),
            ("--fault", !self.fault.is_empty()),
            ("--pace", self.pace),
            ("--stick-speed", self.stick_speed.is_some()),
            ("--stick-sector-size", self.stick_sector_size.is_some()),
            ("--stick-id", self.stick_id.is_some()),
        ];
        for (flag, given) in stick_flags {
            ensure!(!given || !self.image.is_empty(), "{flag} is for an emulated stick; add -i IMAGE");
        }
        let playing = self.replay.as_deref().map(Playing::open).transpose()?;
        let replayed = Vec::from_iter(playing.iter().flat_map(|playing| playing.replay.devices()));
        *self.playing.lock().unwrap() = playing;
        let count = self.image.len() + self.emulate.len() + replayed.len();
        ensure!(count <= Emulator::MAX_DEVICES, "a bus holds {} devices at most", Emulator::MAX_DEVICES);
        if !self.is_given() {
            ensure!(self.emulate_system.is_none(), "--emulate-system is for emulated devices; add -i or --emulate");
            return Ok(None);
        }
        let bus = Emulator::on(self.system());
        for image in &self.image {
            self.plug(&bus, self.stick(image, access)?);
        }
        for kind in &self.emulate {
            match kind {
                Kind::Uas | Kind::UasOnly | Kind::WithKeyboard | Kind::WithNetwork => {}
                Kind::Gamepad => self.plug(&bus, Pad::stadia().touring()),
                Kind::GamepadBrief => self.plug(&bus, Pad::stadia().sampling_tour(Duration::from_millis(120), 8)),
                Kind::Gamepad8kHz => self.plug(&bus, Pad::stadia().counting(Duration::from_micros(125), 100_000)),
                Kind::Xinput => self.plug(&bus, Pad::xbox360().touring()),
                Kind::Serial => self.plug(&bus, Echo::default()),
                Kind::SerialStalling => self.plug(&bus, Echo::default().stalling(256 << 10, Duration::from_millis(25))),
                Kind::Ft232r => self.plug(&bus, Adapter::ft232r()),
                Kind::Ft2232h => self.plug(&bus, Adapter::ft2232h()),
                Kind::Cp2102 => self.plug(&bus, Adapter::cp2102()),
                Kind::Cp2105 => self.plug(&bus, Adapter::cp2105()),
                Kind::Ch340 => self.plug(&bus, Adapter::ch340()),
                Kind::SourceSink => self.plug(&bus, SourceSink::default()),
                Kind::Loopback => self.plug(&bus, Loopback::bulk()),
                Kind::Isochronous => self.plug(&bus, Isochronous::default()),
            }
        }
        replayed.into_iter().for_each(|device| drop(bus.plug(device)));
        // A paced stick keeps the bus's time by itself, and a fault must strike the same way in every run.
        let is_plain_stick = !self.image.is_empty() && !self.pace && self.fault.is_empty() && !self.is_in_step;
        Ok(Some(if is_plain_stick { Arc::new(Parallel(bus)) } else { Arc::new(bus) }))
    }

    fn plug(&self, bus: &Emulator, model: impl Model) {
        match self.meddling {
            Some(meddling) => drop(bus.plug(Meddled::new(model, meddling))),
            None => drop(bus.plug(model)),
        }
    }

    fn stick(&self, image: &Path, access: Access) -> Result<Stick> {
        let purpose = if access == Access::Write { " for writing" } else { "" };
        let mut medium =
            access.open(image).with_context(|| format!("cannot open the image {}{purpose}", image.display()))?;
        let sector_size = self.stick_sector_size.or_else(|| medium.stated_sector_size()).unwrap_or(DEFAULT_SECTOR_SIZE);
        ensure!(medium.size() >= sector_size.into(), "{} is too small to be a disk image", image.display());
        if let rest @ 1.. = medium.size() % u64::from(sector_size) {
            let advice = format!("`truncate -s %{sector_size}` pads it");
            let image = image.display();
            complain_once(format!(
                "warning: the last {rest} bytes of {image} are no whole sector, and are left out; {advice}"
            ));
        }
        let (path, first) = (image.to_owned(), Once::new());
        let medium = medium.on_error(move |error| first.call_once(|| warn(&path, error)));
        let mut stick = Stick::new(medium).block_size(sector_size).speed(match self.stick_speed {
            Some(StickSpeed::Full) => Speed::Full,
            Some(StickSpeed::High) => Speed::High,
            Some(StickSpeed::Super) | None => Speed::Super,
        });
        stick.faults().clone_from(&self.fault);
        let stick = self.stick_id.into_iter().fold(stick, |stick, (vendor, product)| stick.id(vendor, product));
        let stick = self.emulate.iter().fold(stick, |stick, kind| match kind {
            Kind::Uas => stick.uas(),
            Kind::UasOnly => stick.uas_only(),
            Kind::WithKeyboard => stick.with_keyboard(),
            Kind::WithNetwork => stick.with_network(),
            _ => stick,
        });
        Ok(if self.pace { stick.paced() } else { stick })
    }
}
