//! The rules for `reports`, `gamepad` and `serial`.

mod input;
mod serial;

use std::time::Duration;

pub use input::{OpenHid, OpenPad};
pub use serial::OpenPort;

use crate::wasip2::clocks::monotonic_clock::now;
use crate::{Fault, Name, Outcome, Stop, Trial, may_fail, refused, require};

/// For each read.
const TIMEOUT_MS: u32 = 5;
const WAIT_MS: u32 = 200;
/// Enough reads to meet the last fault or mutation.
const FEW_READS: u32 = 16;
const MANY_READS: u32 = 200;
/// How many reads may pass before an unplug is noticed.
const READS_TO_NOTICE: u32 = 1000;

/// A bus, an address and an interface.
pub type Place = (u8, u8, u8);

/// An open device of the driver that is checked.
pub trait Peripheral: Sized {
    fn list(seen: &[Place], wait_ms: u32) -> Outcome<Vec<Place>>;
    fn open(place: Place) -> Outcome<Self>;
    /// Reads once, holds the answer to the contract, and says whether there was any.
    fn read(&mut self) -> Outcome<bool>;
    /// Has a device that only answers say something.
    fn prompt(&mut self) -> Outcome {
        Ok(())
    }
    /// What the rule asks of only this interface.
    fn check_own(&mut self, rule: Name) -> Outcome;
}

fn open_first<P: Peripheral>() -> Outcome<P> {
    P::open(*P::list(&[], 0)?.first().ok_or(Stop::Unfit("it lists no device".into()))?)
}

/// Gives the number of reads that had something.
fn follow<P: Peripheral>(reads: u32) -> Outcome<u32> {
    let mut device = open_first::<P>()?;
    (0..reads).try_fold(0, |count, _| Ok(count + u32::from(device.prompt().and_then(|()| device.read())?)))
}

pub fn check<P: Peripheral>(trial: &Trial) -> Outcome<String> {
    match trial.rule {
        Name::Open => match open_first::<P>() {
            Err(Stop::Failed { kind, message }) if kind == "unrecognized" => return Err(Stop::Unfit(message)),
            opened => drop(opened?),
        },
        Name::Reads => {
            let count = follow::<P>(MANY_READS)?;
            return Ok(format!("{count} of {MANY_READS} reads had something"));
        }
        Name::Waiting => {
            let (seen, start) = (P::list(&[], 0)?, now());
            require!(P::list(&seen, WAIT_MS)? == seen, "it listed other devices the second time");
            let waited = Duration::from_nanos(now() - start).as_millis();
            require!(
                waited >= (WAIT_MS * 9 / 10).into(),
                "it was asked to wait {WAIT_MS} ms, and returned after {waited}"
            );
        }
        Name::BadArguments => {
            refused("opening a device that is not listed", P::open((255, 255, 255)), &["disconnected"])?
        }
        Name::DeviceFaults if trial.fault().0 == Fault::Unplug => {
            return refused("reading an unplugged device", follow::<P>(READS_TO_NOTICE), &["disconnected"])
                .map(|()| String::new());
        }
        Name::DeviceFaults | Name::DeviceMutations => return may_fail(follow::<P>(FEW_READS)).map(|_| String::new()),
        _ => {}
    }
    open_first::<P>()?.check_own(trial.rule).map(|()| String::new())
}
