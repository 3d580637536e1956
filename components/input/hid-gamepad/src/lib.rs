//! Makes a standard gamepad of any HID report descriptor. It has no USB access: it sees only `reports`.

mod blend;
mod control;
mod decoder;
/// Public only for the tests.
#[doc(hidden)]
pub mod descriptor;
mod element;
mod joystick;
mod known;
mod layout;
mod mapped;
mod numbering;
mod rumble;
mod usage;
mod wire;

use usbstack_input::{
    Candidate, DeviceId, ErrorKind, Gamepad, HidDevice, Motors, Pad, PadInfo, ReportKind, Reports, Result, State,
};
use usbstack_pad_mappings::Mapping;

pub use decoder::Decoder;
pub use joystick::Joystick;

/// Whether this id is in the table of known pads, or in the built-in mapping lines.
pub fn is_known(vendor: u16, product: u16) -> bool {
    known::model(vendor, product).is_some() || !usbstack_pad_mappings::built_in(vendor, product).is_empty()
}

#[derive(Clone, Default)]
pub struct HidGamepad<R>(pub R);

/// The driver with mapping lines of the user's, which come before all that it knows by itself.
#[derive(Clone)]
pub struct HidGamepadWithMappings<R> {
    reports: R,
    mappings: Vec<Mapping>,
}

impl<R> HidGamepad<R> {
    /// Adds these lines. Those that are not usable have no effect.
    pub fn with_mappings(self, mappings: Vec<Mapping>) -> HidGamepadWithMappings<R> {
        HidGamepadWithMappings { reports: self.0, mappings }
    }
}

pub struct HidPad<D> {
    device: D,
    decoder: Decoder,
    info: PadInfo,
    rumble: Option<rumble::Protocol>,
}

impl<R: Reports> Gamepad for HidGamepad<R> {
    type Pad = HidPad<R::Device>;

    fn list_pads(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<Candidate>> {
        list_pads(&self.0, &[], seen, wait_ms)
    }

    fn open(&self, id: DeviceId, timeout_ms: u32) -> Result<Self::Pad> {
        HidPad::new(self.0.open(id)?, &[], timeout_ms)
    }
}

impl<R: Reports> Gamepad for HidGamepadWithMappings<R> {
    type Pad = HidPad<R::Device>;

    fn list_pads(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<Candidate>> {
        list_pads(&self.reports, &self.mappings, seen, wait_ms)
    }

    fn open(&self, id: DeviceId, timeout_ms: u32) -> Result<Self::Pad> {
        HidPad::new(self.reports.open(id)?, &self.mappings, timeout_ms)
    }
}

fn list_pads(reports: &impl Reports, mappings: &[Mapping], seen: &[DeviceId], wait_ms: u32) -> Result<Vec<Candidate>> {
    let knows = |vendor, product| is_known(vendor, product) || mappings.iter().any(|line| line.covers(vendor, product));
    let devices = reports.list_devices(seen, wait_ms)?.into_iter();
    Ok(devices.map(|device| Candidate { device, known: knows(device.vendor, device.product) }).collect())
}

impl<D: HidDevice> HidPad<D> {
    fn new(mut device: D, mappings: &[Mapping], timeout_ms: u32) -> Result<Self> {
        let found = device.info();
        let decoder = Decoder::with_mappings(&device.descriptor()?, found.vendor, found.product, mappings)?;
        let rumble = known::model(found.vendor, found.product).and_then(|model| model.rumble);
        let rumble = rumble.map(|protocol| protocol.refine(&mut device)).transpose()?;
        let info = PadInfo { device: found, name: device.name()?, rumble: rumble.is_some() };
        device.listen(decoder.longest_report(), timeout_ms)?;
        Ok(Self { device, decoder, info, rumble })
    }
}

impl<D: HidDevice> Pad for HidPad<D> {
    fn info(&self) -> PadInfo {
        self.info.clone()
    }

    fn read(&mut self) -> Result<Option<State>> {
        Ok(self.decoder.decode(&self.device.read()?))
    }

    fn rumble(&mut self, motors: Motors) -> Result<()> {
        let Some(protocol) = self.rumble else {
            return Err(ErrorKind::Unsupported.because(format!("{} has no known motors", self.info.device.vid_pid())));
        };
        let report = protocol.report(motors);
        self.device.set_report(ReportKind::Output, report[0], &report)
    }
}

/// A fuzzing harness: two bytes of length, a descriptor of that length, and then reports, each after a byte of length.
/// No input may make it panic or take long.
#[doc(hidden)]
pub fn fuzz(input: &[u8]) {
    let Some((length, rest)) = input.split_first_chunk() else { return };
    let (descriptor, mut reports) = rest.split_at(rest.len().min(u16::from_le_bytes(*length).into()));
    if let Err(fault) = descriptor::Descriptor::parse(descriptor) {
        return assert!(fault.offset <= descriptor.len(), "{fault}");
    }
    const LINE: &str = "03000000000000000100000000000000,,a:b0,a:+a2,b:b17,dpup:h0.1,dpdown:h1.6,leftx:a0~,\
        -lefty:b1,+lefty:-a1,rightx:a3,lefttrigger:a4~,righttrigger:+a5,misc1:a1";
    let mappings = [LINE.parse().expect("the line is valid")];
    // Product 0 is guessed, and 1 has the line.
    let decoders = [0, 1].map(|product| Decoder::with_mappings(descriptor, 0, product, &mappings));
    let mut decoders = Vec::from_iter(decoders.into_iter().flatten());
    let joystick = Joystick::new(descriptor, 0, 0);
    while let Some(&length) = reports.split_off_first()
        && let Some(report) = reports.split_off(..length.into())
    {
        for decoder in &mut decoders {
            if let Some(State { left_stick, right_stick, .. }) = decoder.decode(report) {
                assert!(![left_stick.x, left_stick.y, right_stick.x, right_stick.y].contains(&i16::MIN));
            }
            assert_eq!(decoder.decode(report), None, "the same report twice is no change");
        }
        let values = joystick.iter().flat_map(|joystick| joystick.decode(report).into_values());
        assert!(values.map(i32::abs).all(|value| value <= wire::FULL));
    }
}
