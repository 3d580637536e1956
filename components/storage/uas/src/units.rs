//! Information units (6.2).

use usbstack_scsi::{Command, Direction, Sense};
use usbstack_storage::{Error, ErrorKind, Result};
use zerocopy::big_endian::U16;
use zerocopy::{FromBytes, Immutable, IntoBytes};

const COMMAND: u8 = 1;
const SENSE: u8 = 3;
const RESPONSE: u8 = 4;
const READ_READY: u8 = 6;
const WRITE_READY: u8 = 7;

// SAM-5, 5.3.1.
const GOOD: u8 = 0;
const BUSY: u8 = 8;
const TASK_SET_FULL: u8 = 0x28;

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Header {
    id: u8,
    reserved: u8,
    tag: U16,
}

#[derive(IntoBytes, Immutable)]
#[repr(C)]
pub struct CommandUnit {
    header: Header,
    /// Zeros mean a simple task, with a command of at most 16 bytes.
    attributes: [u8; 4],
    unit: [u8; 8],
    cdb: [u8; 16],
}

impl CommandUnit {
    pub fn new(tag: u16, command: &Command) -> Self {
        let header = Header { id: COMMAND, reserved: 0, tag: tag.into() };
        Self { header, attributes: [0; 4], unit: [0, command.unit, 0, 0, 0, 0, 0, 0], cdb: command.cdb }
    }
}

/// What follows the header of a sense unit, before its sense data.
#[derive(FromBytes)]
#[repr(C)]
struct SenseFields {
    _qualifier: U16,
    status: u8,
    _reserved: [u8; 7],
    length: U16,
}

/// A command's end: success, or why not.
pub type TaskResult = std::result::Result<(), Sense>;

/// What comes on the status pipe.
pub enum StatusUnit {
    /// The device wants to move the command's data.
    Ready(Direction),
    Ended(TaskResult),
}

pub fn violation(what: &str) -> Error {
    ErrorKind::Protocol.because(format!("the device {what}"))
}

impl StatusUnit {
    /// With the longest sense data that SPC-4 allows.
    pub const MAX_LENGTH: u32 = (size_of::<Header>() + size_of::<SenseFields>() + 252) as u32;

    /// Gives its tag too.
    pub fn parse(bytes: &[u8]) -> Result<(u16, Self)> {
        let cut_short = || violation("sent a status that is cut short");
        let (header, rest) = Header::read_from_prefix(bytes).map_err(|_| cut_short())?;
        let unit = match header.id {
            READ_READY => Self::Ready(Direction::In),
            WRITE_READY => Self::Ready(Direction::Out),
            SENSE => {
                let (fields, data) = SenseFields::read_from_prefix(rest).map_err(|_| cut_short())?;
                let sense = Sense::parse(data.get(..fields.length.get().into()).unwrap_or(data));
                Self::Ended(match fields.status {
                    GOOD => Ok(()),
                    BUSY | TASK_SET_FULL => Err(Sense::BUSY),
                    _ if sense.is_recovered() => Ok(()),
                    _ => Err(sense),
                })
            }
            RESPONSE => return Err(violation("rejected a command as malformed")),
            _ => return Err(violation("sent a status of an unknown kind")),
        };
        Ok((header.tag.get(), unit))
    }
}
