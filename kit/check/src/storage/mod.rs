//! The rules for `block` and `volume`.

mod below;
mod disk;
mod reading;
mod volume;
mod volume_writes;
mod walk;

pub use disk::OpenDisk;
pub use reading::Readable;
use usbstack_storage::{DiskInfo, OpenOptions, Selector};
pub use volume::OpenVolume;

use crate::bindings::usbstack::check::rig;
use crate::{Name, Outcome, Stop, Trial, require};

/// How much of a disk or a volume a rule looks at.
#[derive(Clone, Copy)]
pub struct Extent {
    entries: usize,
    files: usize,
    /// At the start of each, and again at its end.
    bytes: u64,
}

const THOROUGH: Extent = Extent { entries: 5000, files: 40, bytes: 3 << 19 };
/// For rules that have many trials.
const BRIEF: Extent = Extent { entries: 200, files: 8, bytes: 40_000 };

/// What was found in a disk or a volume.
pub struct Survey<'a> {
    /// A line for each thing that must be the same whenever it is looked at.
    facts: Vec<String>,
    /// Entries that the driver owned up to leaving out.
    skipped: usize,
    readables: Vec<Box<dyn Readable + 'a>>,
}

/// An open disk or volume of the driver that is checked.
pub trait Subject: Sized {
    fn open(trial: &Trial, write: bool) -> Outcome<Self>;
    fn survey(&self, extent: Extent) -> Outcome<Survey<'_>>;
    /// Writes something, and flushes it.
    fn change(&self) -> Outcome;
    /// Requires what [`change`](Self::change) wrote.
    fn verify_change(&self) -> Outcome;
    /// What the rule asks of only this interface.
    fn check_own(trial: &Trial) -> Outcome;
}

impl Trial {
    fn selector(&self) -> Selector {
        Selector { drive: None, unit: self.unit, partition: self.partition }
    }
}

fn options(write: bool) -> OpenOptions {
    OpenOptions { write, max_transfer: None }
}

fn check_disk_info(DiskInfo { size, block_size, .. }: &DiskInfo) -> Outcome {
    require!(usbstack_storage::BLOCK_SIZES.contains(block_size), "its block size is {block_size}");
    require!(size.is_multiple_of((*block_size).into()), "its size, {size}, is not whole blocks of {block_size}");
    Ok(())
}

/// Bytes that do not repeat, so that a piece in the wrong place shows.
fn pattern(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}

fn open_to_write<S: Subject>(trial: &Trial) -> Outcome<S> {
    S::open(trial, true).map_err(|stop| match stop {
        Stop::Failed { kind, message } if kind == "read-only" || kind == "unsupported" => Stop::Skipped(message),
        other => other,
    })
}

pub fn check<S: Subject>(trial: &Trial) -> Outcome<String> {
    match trial.rule {
        Name::Open => {
            S::open(trial, false).map_err(|stop| match stop {
                Stop::Failed { kind, message } if ["unrecognized", "no-disk", "access"].contains(&&*kind) => {
                    Stop::Unfit(message)
                }
                other => other,
            })?;
        }
        Name::NotMine => below::blank_disk::<S>(trial)?,
        Name::Reads => return reading::on_each::<S>(trial, reading::lengths).map(|_| String::new()),
        Name::Hints => return reading::on_each::<S>(trial, reading::hints).map(|_| String::new()),
        Name::EndOfFile => return reading::on_each::<S>(trial, reading::end_of_file).map(|_| String::new()),
        Name::Forms => {
            let hands_off = reading::on_each::<S>(trial, reading::forms)?.contains(&true);
            return Ok(if hands_off { "it hands data off" } else { "it hands no data off" }.into());
        }
        Name::AnswersBelow => below::answers::<S>(trial)?,
        Name::FaultsBelow => below::read_fault::<S>(trial)?,
        Name::Mutations => below::mutation::<S>(trial)?,
        Name::WriteFaults => below::write_fault::<S>(trial)?,
        Name::Writes => {
            let subject = open_to_write::<S>(trial)?;
            subject.change()?;
            require!(
                !rig::traced().unflushed,
                "`flush` returned, but the disk below was not flushed after its last write"
            );
            subject.verify_change()?;
            drop(subject);
            S::open(trial, false)?.verify_change()?;
        }
        _ => {}
    }
    S::check_own(trial)?;
    // `format` may open a disk for writing before it looks at the name.
    let may_write = trial.rule.writes() || trial.rule == Name::NotMine;
    require!(
        may_write || !rig::traced().opened_to_write,
        "it opened the disk below for writing, though it was itself opened without `write`"
    );
    Ok(String::new())
}
