//! The wrappers around a command and its status (section 5).

use usbstack_scsi::{Command, Direction};
use usbstack_storage::{ErrorKind, Result};
use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes};

const COMMAND_SIGNATURE: [u8; 4] = *b"USBC";
const STATUS_SIGNATURE: [u8; 4] = *b"USBS";
/// In `bmCBWFlags`.
const DATA_IN: u8 = 0x80;
// `bCSWStatus`.
const COMMAND_PASSED: u8 = 0;
const COMMAND_FAILED: u8 = 1;
/// The smallest bulk packet. The others are its multiples.
const PACKET_SIZE: usize = 8;

/// 5.1.
#[derive(IntoBytes, Immutable)]
#[repr(C)]
pub struct CommandWrapper {
    signature: [u8; 4],
    tag: U32,
    length: U32,
    flags: u8,
    unit: u8,
    cdb_length: u8,
    cdb: [u8; 16],
}

impl CommandWrapper {
    pub fn new(tag: u32, command: &Command, shortest_cdb: u8) -> Self {
        Self {
            signature: COMMAND_SIGNATURE,
            tag: tag.into(),
            length: command.length.into(),
            flags: if command.direction == Direction::In { DATA_IN } else { 0 },
            unit: command.unit,
            cdb_length: command.cdb_length.max(shortest_cdb),
            cdb: command.cdb,
        }
    }
}

/// 5.2.
#[derive(FromBytes)]
#[repr(C)]
struct StatusWrapper {
    signature: [u8; 4],
    tag: U32,
    residue: U32,
    status: u8,
}

/// A status that is valid and meaningful (6.3).
#[derive(Clone, Copy)]
pub struct Status {
    pub passed: bool,
    /// Bytes that the device says it did not move or use.
    pub residue: u32,
}

impl Status {
    pub const LENGTH: u32 = size_of::<StatusWrapper>() as u32;

    pub fn parse(bytes: &[u8], tag: u32) -> Result<Self> {
        let problem = match StatusWrapper::read_from_bytes(bytes) {
            Err(_) => "sent a status of the wrong length",
            Ok(wrapper) if wrapper.signature != STATUS_SIGNATURE => "sent a status with a wrong signature",
            Ok(wrapper) if wrapper.tag != tag => "sent the status of another command",
            Ok(StatusWrapper { status: status @ (COMMAND_PASSED | COMMAND_FAILED), residue, .. }) => {
                return Ok(Self { passed: status == COMMAND_PASSED, residue: residue.get() });
            }
            Ok(_) => "reported a phase error",
        };
        Err(ErrorKind::Protocol.because(format!("the device {problem}")))
    }

    /// Takes the status off the end of a data transfer. It lands there when a device cuts the data short
    /// after whole packets, or skips it, without a stall.
    pub fn split_from(data: &mut Vec<u8>, expected: u32) -> Option<Vec<u8>> {
        let start = data.len().checked_sub(Self::LENGTH as usize)?;
        let is_status = data.len() != expected as usize
            && start.is_multiple_of(PACKET_SIZE)
            && data[start..].starts_with(&STATUS_SIGNATURE);
        is_status.then(|| data.split_off(start))
    }
}
