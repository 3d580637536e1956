//! The rules of `reports` and `gamepad`.

use usbstack_input::{DeviceId, MAX_REPORT, Motors, ReportKind, State};

use super::{Peripheral, Place, TIMEOUT_MS};
use crate::bindings::usbstack::input::{gamepad, reports};
use crate::{Name, Outcome, may_fail, refused, require};

/// One packet at full speed.
const REPORT_LENGTH: u32 = 64;

fn id((bus, address, interface_number): Place) -> DeviceId {
    DeviceId { bus, address, interface_number }
}

fn place(DeviceId { bus, address, interface_number }: DeviceId) -> Place {
    (bus, address, interface_number)
}

fn ids(places: &[Place]) -> Vec<DeviceId> {
    places.iter().copied().map(id).collect()
}

pub struct OpenHid(reports::HidDevice);

impl Peripheral for OpenHid {
    fn list(seen: &[Place], wait_ms: u32) -> Outcome<Vec<Place>> {
        Ok(reports::list_devices(&ids(seen), wait_ms)?.iter().map(|device| place(device.id)).collect())
    }

    fn open(at: Place) -> Outcome<Self> {
        let device = reports::open(id(at))?;
        require!(device.info().id == id(at), "it was asked for {:?}, and opened {:?}", id(at), device.info().id);
        let length = device.name().and_then(|_| device.descriptor())?.len();
        require!(length <= u16::MAX.into(), "its descriptor has {length} bytes");
        device.listen(REPORT_LENGTH, TIMEOUT_MS)?;
        Ok(Self(device))
    }

    fn read(&mut self) -> Outcome<bool> {
        let length = self.0.read()?.len();
        require!(length <= MAX_REPORT as usize, "a report has {length} bytes");
        Ok(length > 0)
    }

    fn check_own(&mut self, rule: Name) -> Outcome {
        for asked in [1, u32::MAX].into_iter().filter(|_| rule == Name::BadArguments) {
            let given = may_fail(self.0.get_report(ReportKind::Feature, u8::MAX, asked).map_err(Into::into))?
                .map_or(0, |it| it.len());
            require!(given <= asked.min(MAX_REPORT) as usize, "`get-report` of {asked} bytes gave {given}");
        }
        Ok(())
    }
}

pub struct OpenPad {
    pad: gamepad::Pad,
    state: State,
}

impl Peripheral for OpenPad {
    fn list(seen: &[Place], wait_ms: u32) -> Outcome<Vec<Place>> {
        Ok(gamepad::list_pads(&ids(seen), wait_ms)?.iter().map(|pad| place(pad.device.id)).collect())
    }

    fn open(at: Place) -> Outcome<Self> {
        let pad = gamepad::open(id(at), TIMEOUT_MS)?;
        require!(
            pad.info().device.id == id(at),
            "it was asked for {:?}, and opened {:?}",
            id(at),
            pad.info().device.id
        );
        Ok(Self { pad, state: State::REST })
    }

    fn read(&mut self) -> Outcome<bool> {
        let Some(state) = self.pad.read()? else { return Ok(false) };
        require!(self.state.change_to(state).is_some(), "it gave a state that is no change: {state:?}");
        let axes = [state.left_stick, state.right_stick].map(|stick| [stick.x, stick.y]);
        require!(!axes.as_flattened().contains(&i16::MIN), "a stick is at -32768, and its range starts at -32767");
        Ok(true)
    }

    fn check_own(&mut self, rule: Name) -> Outcome {
        match rule {
            Name::Open if self.pad.info().rumble => Ok(self.pad.rumble(Motors::OFF)?),
            Name::BadArguments if !self.pad.info().rumble => {
                refused("`rumble` of a pad without motors", self.pad.rumble(Motors::OFF), &["unsupported"])
            }
            _ => Ok(()),
        }
    }
}
