//! Directory records (section 9.1), with their names and times.

use usbstack_read_only_fs::{civil_time, name_from_utf16, slice, view};
use usbstack_storage::{Result, Timestamp};
use zerocopy::FromBytes;
use zerocopy::little_endian::U32;

pub mod flag {
    pub const HIDDEN: u8 = 0x01;
    pub const FOLDER: u8 = 0x02;
    pub const ASSOCIATED: u8 = 0x04;
    pub const MULTI_EXTENT: u8 = 0x80;
}

#[derive(FromBytes)]
#[repr(C)]
struct Header {
    length: u8,
    attribute_blocks: u8,
    extent: [U32; 2],
    size: [U32; 2],
    recorded: [u8; 7],
    flags: u8,
    unit_size: u8,
    interleave_gap: u8,
    _volume: [u8; 4],
    identifier_length: u8,
}

pub struct Record {
    /// Where its data starts.
    pub block: u64,
    pub size: u64,
    pub recorded: [u8; 7],
    pub is_interleaved: bool,
    pub identifier: Vec<u8>,
    pub system_use: Vec<u8>,
    flags: u8,
}

pub fn from_ucs2(bytes: &[u8]) -> Vec<u8> {
    name_from_utf16(bytes.as_chunks().0.iter().copied().map(u16::from_be_bytes))
}

/// In quarters of an hour. Some writers leave rubbish there.
fn zone(quarters: u8) -> Option<i16> {
    Some(Some(i16::from(quarters.cast_signed())).filter(|quarters| quarters.abs() <= 56).unwrap_or(0) * 15)
}

/// The seven bytes of section 9.1.5, or the seventeen of 8.4.26.1.
pub fn time(bytes: &[u8]) -> Option<Timestamp> {
    if let &[year, month, day, hour, minute, second, quarters] = bytes {
        return civil_time(1900 + i16::from(year), [month, day, hour, minute, second], 0, zone(quarters));
    }
    let pair = |index: usize| str::from_utf8(bytes.get(2 * index..2 * index + 2)?).ok()?.parse::<u8>().ok();
    let (year, fields) =
        (i16::from(pair(0)?) * 100 + i16::from(pair(1)?), [pair(2)?, pair(3)?, pair(4)?, pair(5)?, pair(6)?]);
    civil_time(year, fields, u32::from(pair(7)?) * 10_000_000, zone(*bytes.get(16)?))
}

/// Without the version that nearly every file has, and the dot before an empty extension.
fn trimmed(mut name: Vec<u8>) -> Vec<u8> {
    for ending in [&b";1"[..], b"."] {
        name.truncate(name.strip_suffix(ending).filter(|rest| !rest.is_empty()).map_or(name.len(), <[u8]>::len));
    }
    name
}

impl Record {
    pub fn first_block_of(bytes: &[u8]) -> Result<u64> {
        view::<Header>(bytes, 0).map(|header| u64::from(header.extent[0]) + u64::from(header.attribute_blocks))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let header: Header = view(bytes, 0)?;
        let bytes = slice(bytes, 0, header.length.into())?;
        let identifier = slice(bytes, size_of::<Header>(), header.identifier_length.into())?;
        Ok(Self {
            block: Self::first_block_of(bytes)?,
            size: header.size[0].into(),
            recorded: header.recorded,
            is_interleaved: header.unit_size != 0 || header.interleave_gap != 0,
            identifier: identifier.into(),
            system_use: bytes
                .get((size_of::<Header>() + identifier.len()).next_multiple_of(2)..)
                .unwrap_or_default()
                .into(),
            flags: header.flags,
        })
    }

    pub fn has(&self, any_of: u8) -> bool {
        self.flags & any_of != 0
    }

    /// In lower case, as Linux shows it.
    pub fn plain_name(&self) -> Vec<u8> {
        let name = trimmed(self.identifier.to_ascii_lowercase());
        name.into_iter().map(|byte| if matches!(byte, b';' | b'/') { b'.' } else { byte }).collect()
    }

    pub fn joliet_name(&self) -> Vec<u8> {
        trimmed(from_ucs2(&self.identifier))
    }
}
