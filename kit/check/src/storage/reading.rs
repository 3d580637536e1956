//! Reads, which are alike for a disk and for a file.

use std::ops::Range;

use usbstack_storage::types::{Chunk, HeldData};
use usbstack_storage::{Form, MAX_PAYLOAD, Result, Transfer};

use super::{Subject, THOROUGH};
use crate::{Outcome, Stop, Trial, may_fail, require};

const FORMS: [Form; 3] = [Form::Bytes, Form::Lines, Form::Held];
const LINE: usize = 64;
pub const LONG_READ: u32 = 1 << 20;

/// A disk or a file.
pub trait Readable {
    fn name(&self) -> String;
    fn size(&self) -> u64;
    /// Each hint is an offset and a length.
    fn read(&self, offset: u64, length: u32, form: Form, hints: &[(u64, u32)]) -> Result<Chunk>;
}

/// One call of `read`.
#[derive(Clone, Copy)]
pub struct Read<'a> {
    pub of: &'a dyn Readable,
    pub offset: u64,
    pub length: u32,
    pub form: Form,
    pub hints: &'a [(u64, u32)],
}

impl std::fmt::Display for Read<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let form = usbstack_app::kind_name(self.form);
        write!(f, "a read of {} bytes at {} of {} as `{form}`", self.length, self.offset, self.of.name())
    }
}

impl<'a> Read<'a> {
    pub fn plain(of: &'a dyn Readable) -> Self {
        Self { of, offset: 0, length: LONG_READ, form: Form::Lines, hints: &[] }
    }

    /// The bytes, and whether they were handed off.
    pub fn once(self) -> Outcome<(Vec<u8>, bool)> {
        let chunk =
            self.of.read(self.offset, self.length, self.form, self.hints).map_err(|error| error.context(self))?;
        let claimed = match &chunk {
            Chunk::Bytes(bytes) => bytes.len() as u32,
            Chunk::Lines(packed) => packed.length,
            Chunk::Held(HeldData { length, .. }) | Chunk::Zeros(length) => *length,
        };
        require!(claimed <= self.length, "{self} gave {claimed}");
        let bytes = match chunk {
            Chunk::Bytes(bytes) => bytes,
            // As if it had been a short read, since gigabytes of zeros would not fit.
            Chunk::Zeros(length) => vec![0; length.min(MAX_PAYLOAD) as usize],
            Chunk::Lines(packed) => {
                let carried = packed.lines.len() * LINE;
                require!(claimed as usize <= carried, "{self} claims {claimed} bytes, but its lines hold {carried}");
                packed.as_bytes().into()
            }
            Chunk::Held(HeldData { transfer, skip, length }) => {
                require!(self.form == Form::Held, "{self} gave `held`");
                let all = transfer.wait().unwrap_or_default();
                return match all.get(skip as usize..).and_then(|rest| rest.get(..length as usize)) {
                    Some(bytes) => Ok((bytes.into(), true)),
                    // The contract allows this, and says what to do.
                    None => Self { form: Form::Lines, ..self }.once(),
                };
            }
        };
        Ok((bytes, false))
    }

    /// All of `range`, in reads like this one, and whether any of it was handed off.
    pub fn all(self, range: Range<u64>) -> Outcome<(Vec<u8>, bool)> {
        let (mut all, mut any_held) = (Vec::new(), false);
        while let offset = range.start + all.len() as u64
            && offset < range.end
        {
            let read = Self { offset, length: (range.end - offset).min(self.length.into()) as u32, ..self };
            let (bytes, is_held) = read.once()?;
            require!(!bytes.is_empty(), "{read} was empty, though the size is {}", self.of.size());
            all.extend(bytes);
            any_held |= is_held;
        }
        Ok((all, any_held))
    }

    /// As [`all`](Self::all), from `start` on, where `expected` is known to be.
    pub fn must_give(self, start: u64, expected: &[u8]) -> Outcome<bool> {
        let (bytes, any_held) = self.all(start..start + expected.len() as u64)?;
        let wrong = bytes.iter().zip(expected).position(|(found, expected)| found != expected);
        let read = Self { offset: start, ..self };
        require!(wrong.is_none(), "from {read} on, byte {} is wrong", start + wrong.unwrap_or(0) as u64);
        Ok(any_held)
    }
}

/// Up to `bytes` at the start, and at the end if there are more.
pub fn windows(of: &dyn Readable, bytes: u64) -> impl Iterator<Item = Range<u64>> {
    let size = of.size();
    [0..size.min(bytes), size.saturating_sub(bytes).max(bytes)..size].into_iter().filter(|range| !range.is_empty())
}

/// Holds each sampled file, or the disk, to `rule`. A file that the driver says it cannot read is left out.
pub fn on_each<S: Subject>(trial: &Trial, rule: fn(&dyn Readable) -> Outcome<bool>) -> Outcome<Vec<bool>> {
    let (subject, mut answers) = (S::open(trial, false)?, Vec::new());
    for readable in subject.survey(THOROUGH)?.readables {
        match rule(&*readable) {
            Err(Stop::Failed { kind, .. }) if kind == "unsupported" => {}
            answer => answers.push(answer?),
        }
    }
    if answers.is_empty() { Err(Stop::Skipped("the volume has no file that it can read".into())) } else { Ok(answers) }
}

/// Runs `again` on each window, with the bytes that plain reads give there. Says whether it ever said so.
fn reread(of: &dyn Readable, again: impl Fn(u64, &[u8]) -> Outcome<bool>) -> Outcome<bool> {
    windows(of, THOROUGH.bytes)
        .try_fold(false, |any, range| Ok(again(range.start, &Read::plain(of).all(range)?.0)? | any))
}

pub fn lengths(of: &dyn Readable) -> Outcome<bool> {
    reread(of, |start, expected| {
        // Offsets and lengths on either side of a line, a block and a page.
        for (skip, length, reads) in [(0, 1, 3), (1, 63, 3), (511, 2, 2), (4095, 513, 9), (7, 65_537, 3)] {
            let piece = expected.get(skip..).unwrap_or_default();
            let piece = &piece[..piece.len().min(length as usize * reads)];
            Read { length, ..Read::plain(of) }.must_give(start + skip as u64, piece)?;
        }
        let longest =
            Read { offset: start, length: (of.size() - start).try_into().unwrap_or(u32::MAX), ..Read::plain(of) };
        let bytes = longest.once()?.0;
        require!(
            !bytes.is_empty() && bytes.iter().zip(expected).all(|(one, other)| one == other),
            "{longest} gave other bytes than shorter ones"
        );
        Ok(false)
    })
}

/// Says whether any data was handed off.
pub fn forms(of: &dyn Readable) -> Outcome<bool> {
    reread(of, |start, expected| {
        let mut any_held = false;
        for form in FORMS {
            any_held |= Read { form, ..Read::plain(of) }.must_give(start, expected)?;
            Read { form, length: 777, ..Read::plain(of) }
                .must_give(start + 1, &expected[1..expected.len().min(3000)])?;
        }
        Ok(any_held)
    })
}

pub fn hints(of: &dyn Readable) -> Outcome<bool> {
    reread(of, |start, expected| {
        let (size, expected) = (of.size(), &expected[..expected.len().min(200_000)]);
        let sound = [(start, 1), (size - 1, 1), (size / 2, (size - size / 2).min(65_536) as u32)];
        let bad = [(0, 0), (size, 1), (size - 1, u32::MAX), (u64::MAX, u32::MAX)];
        for hints in [&sound[..], &bad] {
            Read { hints, length: 65_536, form: Form::Held, ..Read::plain(of) }.must_give(start, expected)?;
        }
        Ok(false)
    })
}

pub fn end_of_file(of: &dyn Readable) -> Outcome<bool> {
    let size = of.size();
    for form in FORMS {
        let at = |offset, length| Read { offset, length, form, ..Read::plain(of) };
        let last = size.saturating_sub(1);
        for (read, expected) in [(at(last, u32::MAX), size - last), (at(size, 4096), 0), (at(0, 0), 0)] {
            let given = read.once()?.0.len() as u64;
            require!(given == expected, "{read} gave {given} bytes, though the size is {size}");
        }
        for read in [at(size.saturating_add(1), 1), at(u64::MAX, 4096)] {
            require!(
                may_fail(read.once())?.is_none_or(|(bytes, _)| bytes.is_empty()),
                "{read} gave bytes, though the size is {size}"
            );
        }
    }
    Ok(false)
}
