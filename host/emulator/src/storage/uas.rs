//! The device's side of USB Attached SCSI: ready units at high speed, a stream for each tag at SuperSpeed.

use zerocopy::FromBytes;
use zerocopy::big_endian::U16;

use super::fault::{Kind, Phase};
use super::target::Target;
use super::task::Task;
use crate::{Descriptors, Reply, Token};

pub const PROTOCOL: u8 = 0x62;

// Not in the order of their pipe ids, so that a driver has to read the descriptors.
const DATA_IN: u8 = 0x81;
const DATA_OUT: u8 = 0x02;
const STATUS: u8 = 0x83;
const COMMAND: u8 = 0x04;
/// Each endpoint, with its `bPipeID`.
const PIPE_IDS: [(u8, u8); 4] = [(DATA_IN, 3), (DATA_OUT, 4), (STATUS, 2), (COMMAND, 1)];
const PIPE_USAGE: u8 = 0x24;
const STREAMS_EXPONENT: u8 = 5;
const MAX_QUEUED: usize = 1 << STREAMS_EXPONENT;

const COMMAND_IU: u8 = 1;
const SENSE_IU: u8 = 3;
const RESPONSE_IU: u8 = 4;
const READ_READY_IU: u8 = 6;
const WRITE_READY_IU: u8 = 7;
const INVALID_IU: u8 = 2;
const CHECK_CONDITION: u8 = 2;

#[derive(FromBytes)]
#[repr(C)]
struct CommandUnit {
    id: u8,
    _reserved: u8,
    tag: U16,
    _attributes: [u8; 4],
    unit: U16,
    _lower_levels: [u8; 6],
    cdb: [u8; 16],
}

pub fn endpoints(interface: Descriptors) -> Descriptors {
    PIPE_IDS.into_iter().fold(interface, |all, (address, pipe)| {
        let exponent = if address == COMMAND { 0 } else { STREAMS_EXPONENT };
        all.bulk_streams(address, exponent).extra(&[4, PIPE_USAGE, pipe, 0])
    })
}

#[derive(Default)]
pub struct Uas {
    pub selected: bool,
    queue: Vec<Queued>,
    /// It takes no command until a reset.
    hung: bool,
}

struct Queued {
    tag: u16,
    task: Task,
    /// Without streams: its ready unit was sent, so the data pipes are its own.
    announced: bool,
}

impl Uas {
    pub fn new(selected: bool) -> Self {
        Self { selected, ..Self::default() }
    }

    pub fn write(&mut self, target: &mut Target, token: &mut Token, data: &[u8]) -> Reply {
        if token.endpoint == COMMAND {
            return self.command(target, token, data);
        }
        let Some(task) = self.moving(token, true) else { return Reply::Nak };
        task.disruption(Phase::Data, token.now).unwrap_or_else(|| Reply::Took(task.receive(target, data)))
    }

    pub fn read(&mut self, token: &mut Token) -> Reply {
        if token.endpoint == STATUS {
            return self.status(token);
        }
        let Some(task) = self.moving(token, false) else { return Reply::Nak };
        task.disruption(Phase::Data, token.now).unwrap_or_else(|| Reply::Data(task.send(token)))
    }

    fn command(&mut self, target: &mut Target, token: &Token, data: &[u8]) -> Reply {
        if self.hung || self.queue.len() == MAX_QUEUED {
            return Reply::Nak;
        }
        let Ok(command) = CommandUnit::read_from_bytes(data) else { return Reply::Stall };
        let tag = command.tag.get();
        if command.id != COMMAND_IU || self.queue.iter().any(|queued| queued.tag == tag) {
            return Reply::Stall;
        }
        match Task::accept(target, token, command.unit.get().into(), &command.cdb) {
            Ok(task) => {
                let place = if task.has(Kind::Reorder) { 0 } else { self.queue.len() };
                self.queue.insert(place, Queued { tag, task, announced: false });
                target.counts.most_queued = target.counts.most_queued.max(self.queue.len() as u64);
                Reply::Ack
            }
            Err(reply) => {
                self.hung = reply == Reply::Nak;
                reply
            }
        }
    }

    /// The command that a transfer is for: by its stream, or else the one that was announced.
    fn owner(&self, token: &Token) -> Option<usize> {
        let owns =
            |queued: &Queued| if token.stream == 0 { queued.announced } else { token.stream == queued.tag.into() };
        self.queue.iter().position(owns)
    }

    fn moving(&mut self, token: &mut Token, receives: bool) -> Option<&mut Task> {
        let task = self.owner(token).map(|index| &mut self.queue[index].task)?;
        task.schedule(token);
        (task.left() > 0 && task.receives() == receives).then_some(task)
    }

    fn status(&mut self, token: &mut Token) -> Reply {
        let next = (token.stream == 0 && !self.queue.is_empty()).then_some(0);
        let Some(index) = self.owner(token).or(next) else { return Reply::Nak };
        let Queued { tag, task, announced } = &mut self.queue[index];
        task.schedule(token);
        let header = |id, tag: u16| [[id, 0], tag.to_be_bytes()].concat();
        if task.left() > 0 {
            if token.stream != 0 || std::mem::replace(announced, true) {
                return Reply::Nak;
            }
            return Reply::Data(header(if task.receives() { WRITE_READY_IU } else { READ_READY_IU }, *tag));
        }
        if let Some(reply) = task.disruption(Phase::Status, token.now) {
            return reply;
        }
        let Queued { tag, task, .. } = self.queue.remove(index);
        let tag = if task.has(Kind::BadTag) { !tag } else { tag };
        if task.has(Kind::PhaseError) {
            return Reply::Data([header(RESPONSE_IU, tag), vec![0, 0, 0, INVALID_IU]].concat());
        }
        let sense = task.sense.map_or(Vec::new(), |sense| sense.bytes().to_vec());
        let status = if task.sense.is_some() { CHECK_CONDITION } else { 0 };
        let id = if task.has(Kind::BadSignature) { 0xee } else { SENSE_IU };
        Reply::Data([header(id, tag), vec![0, 0, status, 0, 0, 0, 0, 0, 0, 0, 0, sense.len() as u8], sense].concat())
    }
}
