//! Ways for a stick to misbehave.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Command,
    Data,
    Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Stall(Phase),
    Silence(Phase),
    Unplug(Phase),
    JamStatus,
    BadSignature,
    BadTag,
    PhaseError,
    WrongResidue,
    ShortData,
    ShortThenStall,
    HiddenShortData,
    LongData,
    SkipData,
    ExtraPacket,
    LoseStatus,
    NotReady,
    UnitAttention,
    MediumChange,
    SlowStart,
    SlowData,
    Stopped,
    BadSector,
    MaxBlocks,
    NoFlush,
    BadFlush,
    StallMaxLun,
    EmptyMaxLun,
    SilentMaxLun,
    FragileConfiguration,
    StallSetInterface,
    Reorder,
}

/// Defects of particular devices, and states of the medium.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    IgnoreClassReset,
    LastSectorBug,
    NoData,
    NoSpace,
    BadMegabyte,
    LoseWrites,
    RealBlocks,
    FlipBit,
}

/// What a fault does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Kind(Kind),
    Quirk(Quirk),
}

impl From<Kind> for Effect {
    fn from(kind: Kind) -> Self {
        Self::Kind(kind)
    }
}

impl From<Quirk> for Effect {
    fn from(quirk: Quirk) -> Self {
        Self::Quirk(quirk)
    }
}

/// A name that ends in `=WORD` takes a number.
const KINDS: [(&str, Kind, &str); 37] = [
    ("stall-command", Kind::Stall(Phase::Command), "stalls in place of taking the command"),
    ("stall-data", Kind::Stall(Phase::Data), "stalls in place of the data, and fails the command"),
    ("stall-status", Kind::Stall(Phase::Status), "stalls once before the status"),
    ("jam-status", Kind::JamStatus, "stalls in place of the status until a reset"),
    ("silent-command", Kind::Silence(Phase::Command), "takes no command until a reset"),
    ("silent-data", Kind::Silence(Phase::Data), "moves no data until a reset"),
    ("silent-status", Kind::Silence(Phase::Status), "sends no status until a reset"),
    ("unplug-command", Kind::Unplug(Phase::Command), "leaves the bus at the command"),
    ("unplug-data", Kind::Unplug(Phase::Data), "leaves the bus at the data"),
    ("unplug-status", Kind::Unplug(Phase::Status), "leaves the bus at the status"),
    ("bad-signature", Kind::BadSignature, "sends a status with a wrong signature"),
    ("bad-tag", Kind::BadTag, "sends a status with a wrong tag"),
    ("phase-error", Kind::PhaseError, "reports a phase error"),
    ("wrong-residue", Kind::WrongResidue, "moves all the data but reports half of it missing"),
    ("short-data", Kind::ShortData, "moves half the data and says so"),
    ("short-then-stall", Kind::ShortThenStall, "moves half the data, then stalls"),
    ("hidden-short-data", Kind::HiddenShortData, "sends half the data and reports none missing"),
    ("long-data", Kind::LongData, "sends more than was asked for"),
    ("skip-data", Kind::SkipData, "fails a read and sends the status in place of its data"),
    ("extra-packet", Kind::ExtraPacket, "sends an empty packet after the data"),
    ("lose-status", Kind::LoseStatus, "never answers a status read that was queued behind the data"),
    ("not-ready", Kind::NotReady, "fails the command with sense 02/04"),
    ("unit-attention", Kind::UnitAttention, "fails the command with sense 06/29"),
    ("medium-change", Kind::MediumChange, "fails the command with sense 06/28"),
    ("slow-start=MS", Kind::SlowStart, "is not ready for this long after its first command"),
    ("slow-data=MS", Kind::SlowData, "holds the data back for this long"),
    ("stopped", Kind::Stopped, "is not ready until it gets START STOP UNIT"),
    ("bad-sector=BLOCK", Kind::BadSector, "fails reads and writes of this block with a medium error"),
    ("max-blocks=COUNT", Kind::MaxBlocks, "refuses longer reads and writes"),
    ("no-flush", Kind::NoFlush, "does not know SYNCHRONIZE CACHE"),
    ("bad-flush", Kind::BadFlush, "fails SYNCHRONIZE CACHE with a medium error"),
    ("stall-max-lun", Kind::StallMaxLun, "stalls Get Max LUN"),
    ("empty-max-lun", Kind::EmptyMaxLun, "answers Get Max LUN with no bytes"),
    ("silent-max-lun", Kind::SilentMaxLun, "never answers Get Max LUN"),
    ("fragile-configuration", Kind::FragileConfiguration, "loses a packet if its configuration is set again"),
    ("stall-set-interface", Kind::StallSetInterface, "stalls SET_INTERFACE"),
    ("reorder", Kind::Reorder, "serves the newest UAS command first"),
];

const QUIRKS: [(&str, Quirk, &str); 8] = [
    ("ignore-class-reset", Quirk::IgnoreClassReset, "accepts a bulk-only reset and does nothing"),
    ("last-sector-bug", Quirk::LastSectorBug, "fails a command of several blocks that reaches the last block"),
    ("no-data", Quirk::NoData, "passes a read without sending its data"),
    ("no-space", Quirk::NoSpace, "fails writes with sense 07/27/07, as a full thin-provisioned disk does"),
    ("bad-megabyte=BLOCK", Quirk::BadMegabyte, "has bad sectors for 1 MiB from this block"),
    ("lose-writes", Quirk::LoseWrites, "passes a write without storing it"),
    ("real-blocks=COUNT", Quirk::RealBlocks, "has only this many blocks, and starts over after them, as a fake does"),
    ("flip-bit=BLOCK", Quirk::FlipBit, "passes a read of this block with its first bit wrong"),
];

/// Each name, with its effect and its description.
fn table() -> impl Iterator<Item = (&'static str, Effect, &'static str)> {
    let kinds = KINDS.iter().map(|&(name, kind, text)| (name, kind.into(), text));
    kinds.chain(QUIRKS.iter().map(|&(name, quirk, text)| (name, quirk.into(), text)))
}

/// A fault, parsed from `NAME[=NUMBER][@WHEN]`.
///
/// `WHEN` picks commands, counted from 1: `7` alone, `7-9`, or `7-` for all from there on. Without it the fault
/// is always on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub(super) effect: Effect,
    pub(super) number: u64,
    pub(super) commands: RangeInclusive<u64>,
}

/// Says what is wrong with a fault's text, and what would be right.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseFaultError(String);

impl Fault {
    /// The name of each kind, with `=WORD` if it takes a number, and what the stick then does.
    pub fn kinds() -> impl Iterator<Item = (&'static str, &'static str)> {
        table().map(|(name, _, text)| (name, text))
    }
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn commands(when: &str) -> Option<RangeInclusive<u64>> {
    let (first, last) = split(when, '-');
    let first = first.parse().ok()?;
    let last = match last {
        None => first,
        Some("") => u64::MAX,
        Some(last) => last.parse().ok()?,
    };
    (1..=last).contains(&first).then_some(first..=last)
}

impl FromStr for Fault {
    type Err = ParseFaultError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (what, when) = split(text, '@');
        let (name, number) = split(what, '=');
        let Some((usage, effect, _)) = table().find(|known| split(known.0, '=').0.eq_ignore_ascii_case(name)) else {
            let names: Vec<_> = Self::kinds().map(|(name, _)| name).collect();
            return Err(ParseFaultError(format!("no such fault; there are {}", names.join(", "))));
        };
        let number = match number {
            Some(number) if usage.contains('=') => number.parse().ok(),
            None if !usage.contains('=') => Some(0),
            _ => None,
        };
        let number = number.ok_or_else(|| ParseFaultError(format!("write it as {usage}")))?;
        let commands = when.map_or(Some(0..=u64::MAX), commands);
        let commands =
            commands.ok_or_else(|| ParseFaultError("after @, give commands counted from 1: 7, 7-9 or 7-".into()))?;
        Ok(Self { effect, number, commands })
    }
}

impl fmt::Display for ParseFaultError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ParseFaultError {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_names_its_number_and_its_commands() {
        let fault = |kind: Kind, number, commands| Ok(Fault { effect: kind.into(), number, commands });
        assert_eq!("Bad-Tag@7".parse(), fault(Kind::BadTag, 0, 7..=7));
        assert_eq!("bad-sector=12@7-".parse(), fault(Kind::BadSector, 12, 7..=u64::MAX));
        assert_eq!("not-ready@7-9".parse(), fault(Kind::NotReady, 0, 7..=9));
    }

    #[test]
    fn a_wrong_fault_says_what_would_be_right() {
        for (text, advice) in [
            ("stall", "stall-command, stall-data"),
            ("bad-sector", "bad-sector=BLOCK"),
            ("bad-tag=3", "write it as bad-tag"),
            ("bad-tag@0", "counted from 1"),
            ("bad-tag@9-7", "counted from 1"),
        ] {
            assert!(text.parse::<Fault>().unwrap_err().to_string().contains(advice), "{text}");
        }
    }
}
