//! Makes a standard gamepad of any HID report descriptor. It has no USB access: it sees only `reports`.

mod control;
mod decoder;
/// Public only for the tests.
#[doc(hidden)]
pub mod descriptor;
mod known;
mod layout;
mod rumble;
mod usage;

use usbstack_input::{
    Candidate, DeviceId, ErrorKind, Gamepad, HidDevice, Motors, Pad, PadInfo, ReportKind, Reports, Result, State,
};

pub use decoder::Decoder;

/// Whether this id is in the table of known pads.
pub fn is_known(vendor: u16, product: u16) -> bool {
    known::model(vendor, product).is_some()
}

#[derive(Clone, Default)]
pub struct HidGamepad<R>(pub R);

pub struct HidPad<D> {
    device: D,
    decoder: Decoder,
    info: PadInfo,
    rumble: Option<rumble::Protocol>,
}

impl<R: Reports> Gamepad for HidGamepad<R> {
    type Pad = HidPad<R::Device>;

    fn list_pads(&self, seen: &[DeviceId], wait_ms: u32) -> Result<Vec<Candidate>> {
        let devices = self.0.list_devices(seen, wait_ms)?.into_iter();
        Ok(devices.map(|device| Candidate { device, known: is_known(device.vendor, device.product) }).collect())
    }

    fn open(&self, id: DeviceId, timeout_ms: u32) -> Result<Self::Pad> {
        let mut device = self.0.open(id)?;
        let found = device.info();
        let decoder = Decoder::new(&device.descriptor()?, found.vendor, found.product)?;
        let rumble = known::model(found.vendor, found.product).and_then(|model| model.rumble);
        let rumble = rumble.map(|protocol| protocol.refine(&mut device)).transpose()?;
        let info = PadInfo { device: found, name: device.name()?, rumble: rumble.is_some() };
        device.listen(decoder.longest_report(), timeout_ms)?;
        Ok(HidPad { device, decoder, info, rumble })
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
    let Ok(mut decoder) = Decoder::new(descriptor, 0, 0) else { return };
    while let Some(&length) = reports.split_off_first()
        && let Some(report) = reports.split_off(..length.into())
    {
        if let Some(State { left_stick, right_stick, .. }) = decoder.decode(report) {
            assert!(![left_stick.x, left_stick.y, right_stick.x, right_stick.y].contains(&i16::MIN));
        }
        assert_eq!(decoder.decode(report), None, "the same report twice is no change");
    }
}
