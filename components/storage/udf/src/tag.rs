//! The tag that starts each descriptor (3/7.2).

use crc::{CRC_16_XMODEM, Crc, Table};
use usbstack_read_only_fs::{damaged, view};
use usbstack_storage::Result;
use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U32};

pub const SPARING_TABLE: u16 = 0;
pub const ANCHOR: u16 = 2;
pub const POINTER: u16 = 3;
pub const PARTITION: u16 = 5;
pub const LOGICAL_VOLUME: u16 = 6;
pub const TERMINATOR: u16 = 8;
pub const INTEGRITY: u16 = 9;
pub const FILE_SET: u16 = 256;
pub const FILE_IDENTIFIER: u16 = 257;
pub const ALLOCATION_EXTENT: u16 = 258;
pub const INDIRECT_ENTRY: u16 = 259;
pub const FILE_ENTRY: u16 = 261;
pub const EXTENDED_FILE_ENTRY: u16 = 266;

#[derive(FromBytes)]
#[repr(C)]
pub struct Tag {
    pub id: U16,
    _version: U16,
    checksum: u8,
    _serial: [u8; 3],
    crc: U16,
    crc_length: U16,
    location: U32,
}

/// The id of the descriptor that `bytes` start with, if it is whole. It may be asked to say that it lies at `location`.
pub fn verify(bytes: &[u8], location: Option<u32>) -> Result<u16> {
    static CRC: Crc<u16, Table<16>> = Crc::<u16, Table<16>>::new(&CRC_16_XMODEM);
    let tag: Tag = view(bytes, 0)?;
    let (head, body) = bytes.split_at(size_of::<Tag>());
    let sum = head.iter().fold(0_u8, |sum, byte| sum.wrapping_add(*byte)).wrapping_sub(tag.checksum);
    if sum != tag.checksum || body.get(..tag.crc_length.into()).is_none_or(|covered| tag.crc != CRC.checksum(covered)) {
        return Err(damaged("a descriptor has a wrong checksum"));
    }
    if location.is_some_and(|location| tag.location != location) {
        return Err(damaged("a descriptor is missing"));
    }
    Ok(tag.id.get())
}

/// As [`verify`], for a descriptor that must be one of `ids`.
pub fn expect(bytes: &[u8], location: Option<u32>, ids: &[u16]) -> Result<()> {
    match verify(bytes, location)? {
        id if ids.contains(&id) => Ok(()),
        id => Err(damaged(format!("a descriptor of type {id} stands where one of type {} belongs", ids[0]))),
    }
}
