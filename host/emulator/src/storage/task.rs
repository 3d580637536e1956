//! One command, from its arrival until its status.

use std::time::{Duration, Instant};

use super::fault::{Effect, Kind, Phase, Quirk};
use super::target::{Sense, Target, Work};
use crate::{Reply, Token};

/// How long `lose-status` holds the data back, so that a host has time to queue a read behind it.
const QUEUING_MS: u64 = 3;

pub struct Task {
    unit: usize,
    work: Work,
    /// Bytes that the command itself would move, before any fault.
    pub length: usize,
    pub moved: usize,
    /// `None` while all is well.
    pub sense: Option<Sense>,
    /// When the device's latency has passed.
    start: Instant,
    /// How long the command held up the host's thread, which a real device would not.
    took: Duration,
    /// When a fault lets the data move.
    held_until: Instant,
    faults: Vec<Effect>,
}

impl Task {
    /// Counts the command and runs it, unless a fault answers in its place.
    pub fn accept(target: &mut Target, token: &Token, unit: usize, cdb: &[u8; 16]) -> Result<Self, Reply> {
        target.counts.commands += 1;
        let hold_ms = target.active_faults().map(|fault| match fault.effect {
            Effect::Kind(Kind::SlowData) => fault.number.min(u32::MAX.into()),
            Effect::Kind(Kind::LoseStatus) => QUEUING_MS,
            _ => 0,
        });
        let mut task = Self {
            unit,
            work: Work::Send(Vec::new()),
            length: 0,
            moved: 0,
            sense: None,
            start: token.submitted + target.latency,
            took: Duration::ZERO,
            held_until: token.submitted + Duration::from_millis(hold_ms.max().unwrap_or(0)),
            faults: target.active_faults().map(|fault| fault.effect).collect(),
        };
        if let Some(reply) = task.disruption(Phase::Command, token.now) {
            return Err(reply);
        }
        match target.execute(unit, cdb, token.now) {
            Ok(work) => task.begin(work),
            Err(sense) => task.fail(sense),
        }
        if task.length > 0 && (task.has(Kind::Stall(Phase::Data)) || task.has(Kind::SkipData) && !task.receives()) {
            task.fail(Sense::ABORTED);
        }
        task.record(target);
        if !target.latency.is_zero() {
            task.took = token.now.elapsed();
        }
        Ok(task)
    }

    /// Sets when the bus can start on a transfer of this command.
    pub fn schedule(&self, token: &mut Token) {
        token.start = token.start.checked_sub(self.took).unwrap_or(token.start).max(self.start);
    }

    fn begin(&mut self, work: Work) {
        self.work = work;
        self.length = self.left();
        let short = self.has(Kind::ShortData) || self.has(Kind::ShortThenStall);
        let hidden = self.has(Kind::HiddenShortData);
        let empty = self.has(Quirk::NoData);
        match &mut self.work {
            Work::Send(bytes) if empty => bytes.clear(),
            Work::Send(bytes) if short || hidden => bytes.truncate(bytes.len() / 2),
            Work::Receive { length, .. } if short => *length /= 2,
            _ => {}
        }
    }

    pub fn fail(&mut self, sense: Sense) {
        (self.sense, self.work) = (Some(sense), Work::Send(Vec::new()));
    }

    /// Keeps the outcome for REQUEST SENSE.
    fn record(&self, target: &mut Target) {
        if let Some(unit) = target.units.get_mut(self.unit) {
            unit.sense = self.sense.unwrap_or_default();
        }
    }

    pub fn has(&self, effect: impl Into<Effect>) -> bool {
        self.faults.contains(&effect.into())
    }

    /// As [`has`](Self::has), but true only once.
    pub fn take(&mut self, kind: Kind) -> bool {
        self.faults.extract_if(.., |fault| *fault == kind.into()).count() > 0
    }

    /// What a fault answers in this phase, if any does.
    pub fn disruption(&mut self, phase: Phase, now: Instant) -> Option<Reply> {
        if self.has(Kind::Unplug(phase)) {
            Some(Reply::Unplug)
        } else if self.has(Kind::Silence(phase)) {
            Some(Reply::Nak)
        } else if phase == Phase::Data && now < self.held_until {
            Some(Reply::NakUntil(self.held_until))
        } else {
            let jammed = phase == Phase::Status && self.has(Kind::JamStatus);
            (self.take(Kind::Stall(phase)) || jammed).then_some(Reply::Stall)
        }
    }

    pub fn receives(&self) -> bool {
        matches!(self.work, Work::Receive { .. })
    }

    /// Bytes that it has yet to move.
    pub fn left(&self) -> usize {
        match &self.work {
            Work::Send(bytes) => bytes.len().saturating_sub(self.moved),
            Work::Receive { length, .. } => length - self.moved,
        }
    }

    /// The next bytes for the host. All of them at once cost no copy.
    pub fn send(&mut self, token: &Token) -> Vec<u8> {
        let (count, babble) = (self.left().min(token.length), self.take(Kind::LongData));
        let mut bytes = match &mut self.work {
            Work::Send(bytes) if count == bytes.len() => std::mem::take(bytes),
            Work::Send(bytes) => bytes[self.moved..][..count].to_vec(),
            Work::Receive { .. } => return Vec::new(),
        };
        self.moved += count;
        if babble {
            bytes.resize(token.length + 1, 0xee);
        }
        bytes
    }

    /// Stores what it still needs of `data`, and says how much that was.
    pub fn receive(&mut self, target: &mut Target, data: &[u8]) -> usize {
        let Work::Receive { offset, .. } = self.work else { return 0 };
        let count = self.left().min(data.len());
        if let Err(sense) = target.store(self.unit, offset + self.moved as u64, &data[..count]) {
            self.sense = Some(sense);
            self.record(target);
        }
        self.moved += count;
        count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_that_a_paced_command_held_up_the_host_does_not_delay_its_data() {
        let (latency, held) = (Duration::from_micros(100), Duration::from_millis(5));
        let mut target = Target::default();
        target.latency = latency;
        let at = |time| Token { endpoint: 0, stream: 0, length: 0, submitted: time, now: time, start: time };
        let sent = Instant::now() - held;
        let task = Task::accept(&mut target, &at(sent), 0, &[0; 16]).unwrap();
        let start_of = |mut token| {
            task.schedule(&mut token);
            token.start
        };
        assert_eq!(start_of(at(sent + held)), sent + latency);
        assert!(start_of(at(Instant::now() + held)) >= sent + held, "a host that is late by itself is late");
    }
}
