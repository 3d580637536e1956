//! The device's side of Bulk-Only Transport 1.0.

use std::time::Instant;

use usbstack_backend::Setup;
use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::fault::{Kind, Phase, Quirk};
use super::target::{Sense, Target};
use super::task::Task;
use crate::{Reply, Token};

pub const PROTOCOL: u8 = 0x50;
pub const IN: u8 = 0x81;
pub const OUT: u8 = 0x02;

const RESET: (u8, u8) = (0x21, 0xff);
const GET_MAX_LUN: (u8, u8) = (0xa1, 0xfe);
const PHASE_ERROR: u8 = 2;

/// 5.1.
#[derive(FromBytes)]
#[repr(C)]
struct CommandWrapper {
    signature: [u8; 4],
    tag: U32,
    length: U32,
    flags: u8,
    unit: u8,
    cdb_length: u8,
    cdb: [u8; 16],
}

/// 5.2.
#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct StatusWrapper {
    signature: [u8; 4],
    tag: U32,
    residue: U32,
    status: u8,
}

#[derive(Default)]
pub enum BulkOnly {
    #[default]
    Idle,
    Busy(Exchange),
    /// Both endpoints answer this until a reset.
    Stuck(Reply),
}

pub struct Exchange {
    task: Task,
    tag: u32,
    /// What the host said it would move, and which way.
    expected: usize,
    to_host: bool,
    /// Bytes that the host has sent, used or not.
    taken: usize,
    in_data_phase: bool,
    /// 6.7: the host and the command disagree about the data.
    mismatched: bool,
    data_sent: Option<Instant>,
}

impl BulkOnly {
    /// Section 3.
    pub fn control(&mut self, target: &mut Target, setup: Setup) -> Reply {
        match (setup.request_type, setup.request) {
            RESET => {
                target.counts.resets += 1;
                if !target.has(Quirk::IgnoreClassReset) {
                    *self = Self::Idle;
                }
                Reply::Ack
            }
            GET_MAX_LUN if target.has(Kind::StallMaxLun) => Reply::Stall,
            GET_MAX_LUN if target.has(Kind::EmptyMaxLun) => Reply::Data(Vec::new()),
            GET_MAX_LUN if target.has(Kind::SilentMaxLun) => Reply::Nak,
            GET_MAX_LUN => Reply::Data(vec![target.units.len().saturating_sub(1) as u8]),
            _ => Reply::Stall,
        }
    }

    pub fn write(&mut self, target: &mut Target, token: &mut Token, data: &[u8]) -> Reply {
        match self {
            Self::Idle => {
                *self = Exchange::begin(target, token, data).map_or_else(Self::Stuck, Self::Busy);
                if let Self::Stuck(reply) = self { reply.clone() } else { Reply::Ack }
            }
            Self::Busy(exchange) if exchange.in_data_phase && !exchange.to_host => {
                exchange.receive(target, token, data)
            }
            // 3.4 leaves a command before the last status undefined, so a driver that sends one should notice.
            Self::Busy(_) => {
                *self = Self::Stuck(Reply::Stall);
                Reply::Stall
            }
            Self::Stuck(reply) => reply.clone(),
        }
    }

    pub fn read(&mut self, token: &mut Token) -> Reply {
        match self {
            Self::Busy(exchange) if !exchange.in_data_phase => match exchange.before_status(token) {
                Some(reply) => reply,
                None => {
                    let status = exchange.status().as_bytes().to_vec();
                    *self = Self::Idle;
                    Reply::Data(status)
                }
            },
            Self::Busy(exchange) if exchange.to_host => exchange.send(token),
            Self::Idle | Self::Busy(_) => Reply::Nak,
            Self::Stuck(reply) => reply.clone(),
        }
    }
}

impl Exchange {
    fn begin(target: &mut Target, token: &Token, data: &[u8]) -> Result<Self, Reply> {
        // 6.6.1: after a command that is not valid, it stalls until reset recovery.
        let command = CommandWrapper::read_from_bytes(data).or(Err(Reply::Stall))?;
        if command.signature != *b"USBC" || !(1..=16).contains(&command.cdb_length) {
            return Err(Reply::Stall);
        }
        let mut task = Task::accept(target, token, command.unit.into(), &command.cdb)?;
        target.counts.most_queued = target.counts.most_queued.max(1);
        let (expected, to_host) = (command.length.get() as usize, command.flags & 0x80 != 0);
        let mismatched = task.left() > expected || task.left() > 0 && task.receives() == to_host;
        if mismatched {
            task.fail(Sense::ABORTED);
        }
        let in_data_phase = expected > 0 && !(to_host && task.has(Kind::SkipData));
        let tag = command.tag.get();
        Ok(Self { task, tag, expected, to_host, taken: 0, in_data_phase, mismatched, data_sent: None })
    }

    /// What answers in place of the data. 6.7.2 and 6.7.3 let a device stall when it has none to move.
    fn before_data(&mut self, token: &mut Token) -> Option<Reply> {
        self.task.schedule(token);
        let refuses = self.task.left() == 0 && (self.task.moved == 0 || self.task.has(Kind::ShortThenStall));
        let reply = self.task.disruption(Phase::Data, token.now).or(refuses.then_some(Reply::Stall))?;
        self.in_data_phase = reply != Reply::Stall;
        Some(reply)
    }

    fn send(&mut self, token: &mut Token) -> Reply {
        if let Some(reply) = self.before_data(token) {
            return reply;
        }
        let bytes = self.task.send(token);
        let stalls = self.task.has(Kind::ShortThenStall);
        self.in_data_phase = self.task.moved < self.expected && (bytes.len() == token.length || stalls);
        self.data_sent = Some(token.now);
        // Whole packets leave the transfer open, so the stall lands in it and its bytes are lost.
        if stalls && bytes.len().is_multiple_of(1024) { Reply::Packets(bytes) } else { Reply::Data(bytes) }
    }

    fn receive(&mut self, target: &mut Target, token: &mut Token, data: &[u8]) -> Reply {
        if let Some(reply) = self.before_data(token) {
            return reply;
        }
        let used = self.task.receive(target, data);
        let taken = if self.task.has(Kind::ShortThenStall) { used } else { data.len() };
        self.taken += taken;
        self.in_data_phase = self.taken < self.expected;
        Reply::Took(taken)
    }

    /// What answers in place of the status.
    fn before_status(&mut self, token: &mut Token) -> Option<Reply> {
        self.task.schedule(token);
        if self.task.has(Kind::LoseStatus) && self.data_sent.is_some_and(|sent| token.submitted < sent) {
            Some(Reply::Nak)
        } else if self.data_sent.is_some() && self.task.take(Kind::ExtraPacket) {
            Some(Reply::Data(Vec::new()))
        } else {
            self.task.disruption(Phase::Status, token.now)
        }
    }

    fn status(&self) -> StatusWrapper {
        let task = &self.task;
        let residue = if task.has(Kind::WrongResidue) {
            self.expected / 2
        } else if task.has(Kind::HiddenShortData) && task.sense.is_none() {
            0
        } else {
            self.expected - task.moved
        };
        StatusWrapper {
            signature: if task.has(Kind::BadSignature) { *b"USBX" } else { *b"USBS" },
            tag: (if task.has(Kind::BadTag) { !self.tag } else { self.tag }).into(),
            residue: (residue as u32).into(),
            status: if self.mismatched || task.has(Kind::PhaseError) {
                PHASE_ERROR
            } else {
                task.sense.is_some().into()
            },
        }
    }
}
