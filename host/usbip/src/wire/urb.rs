//! The messages that carry transfers, once a device is imported.

use usbstack_backend::SetupPacket;
use zerocopy::big_endian::{I32, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub const CMD_SUBMIT: u32 = 1;
pub const CMD_UNLINK: u32 = 2;
pub const RET_SUBMIT: u32 = 3;
pub const RET_UNLINK: u32 = 4;

pub const DIR_OUT: u32 = 0;
pub const DIR_IN: u32 = 1;

pub const URB_SHORT_NOT_OK: u32 = 0x0001;
pub const URB_ISO_ASAP: u32 = 0x0002;
pub const URB_ZERO_PACKET: u32 = 0x0040;
pub const URB_DIR_IN: u32 = 0x0200;

/// Linux's `USBIP_MAX_ISO_PACKETS`.
pub const MAX_PACKETS: u32 = 1024;

/// The start of every message. Replies carry only the first two fields.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Basic {
    pub command: U32,
    pub sequence: U32,
    pub device_id: U32,
    pub direction: U32,
    pub endpoint: U32,
}

impl Basic {
    pub fn new(command: u32, sequence: u32) -> Self {
        Self { command: command.into(), sequence: sequence.into(), ..Self::default() }
    }
}

/// Any of the four, before its command is known.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Header {
    pub basic: Basic,
    rest: [u8; 28],
}

#[derive(Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct CmdSubmit {
    pub basic: Basic,
    pub flags: U32,
    pub length: U32,
    pub start_frame: U32,
    /// Means nothing unless the endpoint is isochronous.
    pub packets: U32,
    pub interval: U32,
    pub setup: SetupPacket,
}

#[derive(Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct RetSubmit {
    pub basic: Basic,
    pub status: I32,
    pub moved: U32,
    pub start_frame: U32,
    /// Means nothing unless the endpoint is isochronous.
    pub packets: U32,
    pub failed_packets: U32,
    pub padding: [u8; 8],
}

#[derive(Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct CmdUnlink {
    pub basic: Basic,
    pub target: U32,
    pub padding: [u8; 24],
}

#[derive(Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct RetUnlink {
    pub basic: Basic,
    pub status: I32,
    pub padding: [u8; 24],
}

/// One isochronous packet. These follow a transfer's data.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct PacketRecord {
    pub offset: U32,
    pub length: U32,
    pub moved: U32,
    pub status: I32,
}

/// A message to send. It owns its data, which is never copied on the way to the socket.
pub struct Message {
    pub header: Header,
    pub data: Vec<u8>,
    pub packets: Vec<PacketRecord>,
}

impl Message {
    pub fn bare(header: Header) -> Self {
        Self { header, data: Vec::new(), packets: Vec::new() }
    }

    pub fn parts(&self) -> [&[u8]; 3] {
        [self.header.as_bytes(), &self.data, self.packets.as_bytes()]
    }
}
