//! The rules in which the rig changes what lies below the driver.

use twox_hash::XxHash64;
use usbstack_storage::Form;

use super::reading::{Read, windows};
use super::{BRIEF, Subject, open_to_write};
use crate::bindings::usbstack::check::rig::{self, Conduct, Style};
use crate::{FAULT_TRIALS, Fault, Outcome, Stop, Trial, announce, may_fail, refused, require};

/// The most bytes that one mutation changes.
const MAX_FLIPS: usize = 8;

fn conduct(style: Style) -> Conduct {
    Conduct { style, longest: u32::MAX, fault: None, counts_writes: false, flips: Vec::new() }
}

/// All that a driver says when it is opened and briefly read.
struct Picture {
    facts: Vec<String>,
    skipped: usize,
}

impl Picture {
    fn take<S: Subject>(trial: &Trial, conduct: &Conduct) -> Outcome<Self> {
        Self::take_in::<S>(Form::Held, trial, conduct)
    }

    fn take_in<S: Subject>(form: Form, trial: &Trial, conduct: &Conduct) -> Outcome<Self> {
        rig::behave(conduct);
        let subject = S::open(trial, false)?;
        let survey = subject.survey(BRIEF)?;
        let (mut facts, mut skipped) = (survey.facts, survey.skipped);
        for readable in &survey.readables {
            for range in windows(&**readable, BRIEF.bytes) {
                match (Read { form, ..Read::plain(&**readable) }).all(range.clone()) {
                    Err(Stop::Failed { kind, .. }) if kind == "unsupported" => skipped += 1,
                    read => facts.push(format!(
                        "bytes {range:?} of {} hash to {:x}",
                        readable.name(),
                        XxHash64::oneshot(0, &read?.0)
                    )),
                }
            }
        }
        Ok(Self { facts, skipped })
    }

    fn must_be(&self, sound: &Self, when: &str) -> Outcome {
        let lost = sound.facts.iter().find(|fact| !self.facts.contains(fact));
        require!(lost.is_none(), "{when}, it gave no error, but it is no longer so that {}", lost.map_or("", |it| it));
        let new = self.facts.iter().find(|fact| !sound.facts.contains(fact));
        require!(new.is_none(), "{when}, it gave no error, but now {}", new.map_or("", |it| it));
        Ok(())
    }
}

pub fn blank_disk<S: Subject>(trial: &Trial) -> Outcome {
    if !trial.has_signature {
        return Err(Stop::Skipped("it has no signature, so it may take any disk".into()));
    }
    rig::behave(&conduct(Style::Blank));
    refused("opening a disk of zeros", S::open(trial, false), &["unrecognized"])
}

pub fn answers<S: Subject>(trial: &Trial) -> Outcome {
    let sound = Picture::take::<S>(trial, &conduct(Style::AsBelow))?;
    for (style, form) in
        [(Style::AsBelow, "as it was asked"), (Style::Bytes, "`bytes`"), (Style::Lines, "`lines` and `zeros`")]
    {
        // A prime, so that reads end inside every kind of structure.
        for longest in [u32::MAX, 509] {
            let when = format!("when the disk below answered {form}, with at most {longest} bytes");
            let picture =
                Picture::take::<S>(trial, &Conduct { longest, ..conduct(style) }).map_err(|stop| match stop {
                    Stop::Failed { message, .. } => Stop::Broke(format!("{when}, it failed: {message}")),
                    other => other,
                })?;
            picture.must_be(&sound, &when)?;
        }
    }
    Ok(())
}

/// This trial's fault, on one of `calls` that are evenly spread, and words for it.
fn fault(trial: &Trial, calls: u32, call: &str) -> ((rig::Fault, u32), String) {
    let (fault, place) = trial.fault();
    let at = (u64::from(place) * u64::from(calls.saturating_sub(1)) / u64::from(FAULT_TRIALS / 3 - 1)) as u32;
    let (fault, kind) = match fault {
        Fault::Refusal => (rig::Fault::Device, "device"),
        Fault::Unplug => (rig::Fault::Unplug, "disconnected"),
        Fault::Glitch => (rig::Fault::Interrupt, "interrupted"),
    };
    ((fault, at), format!("when {call} {} below failed with `{kind}`", at + 1))
}

pub fn read_fault<S: Subject>(trial: &Trial) -> Outcome {
    let sound = Picture::take::<S>(trial, &conduct(Style::AsBelow))?;
    let (fault, when) = fault(trial, rig::traced().calls, "read");
    match Picture::take::<S>(trial, &Conduct { fault: Some(fault), ..conduct(Style::AsBelow) }) {
        // The next driver would then be tried, and the stick be called unformatted.
        Err(Stop::Failed { kind, .. }) if kind == "unrecognized" => {
            Err(Stop::Broke(format!("{when}, it gave `unrecognized`")))
        }
        picture => may_fail(picture)?
            .filter(|picture| picture.skipped <= sound.skipped)
            .map_or(Ok(()), |it| it.must_be(&sound, &when)),
    }
}

pub fn mutation<S: Subject>(trial: &Trial) -> Outcome {
    Picture::take_in::<S>(Form::Bytes, trial, &conduct(Style::Bytes))?;
    let (all, mut random) = (rig::traced().reads, fastrand::Rng::with_seed(trial.number.into()));
    if all.is_empty() {
        return Err(Stop::Skipped("it reads nothing from below".into()));
    }
    // A driver mostly passes our form on for data, and picks a faster one for what it parses. Nothing says that it must.
    let parsed = Vec::from_iter(all.iter().copied().filter(|(.., is_as_bytes)| !is_as_bytes));
    let reads = if parsed.is_empty() || trial.number % 5 == 4 { all } else { parsed };
    let flip = |_| {
        let (offset, length, _) = reads[random.usize(..reads.len())];
        // Headers come first and much else is padding, so each power of two is as likely as the next.
        let reach = (length >> random.u32(..=length.ilog2().saturating_sub(5))).max(1);
        (offset + u64::from(random.u32(..reach)), [1, 0x80, 0xff, random.u8(1..)][random.usize(..4)])
    };
    let flips = Vec::from_iter((0..=trial.number as usize % MAX_FLIPS).map(flip));
    announce(format_args!("with (offset, XOR) {flips:?}"));
    may_fail(Picture::take::<S>(trial, &Conduct { flips, ..conduct(Style::Bytes) })).map(drop)
}

pub fn write_fault<S: Subject>(trial: &Trial) -> Outcome {
    // The image cannot be tried first, so the faults fall on the first calls.
    let (fault, when) = fault(trial, FAULT_TRIALS / 3, "write or flush");
    let subject = open_to_write::<S>(trial)?;
    rig::behave(&Conduct { fault: Some(fault), counts_writes: true, ..conduct(Style::AsBelow) });
    let succeeded = may_fail(subject.change())?.is_some();
    drop(subject);
    rig::behave(&conduct(Style::AsBelow));
    match succeeded.then(|| S::open(trial, false)?.verify_change()) {
        Some(Err(Stop::Broke(how) | Stop::Failed { message: how, .. })) => {
            Err(Stop::Broke(format!("{when}, it gave no error, but {how}")))
        }
        _ => Ok(()),
    }
}
