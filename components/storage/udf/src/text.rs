//! Names and times.

use usbstack_read_only_fs::{civil_time, damaged, name_from_utf16};
use usbstack_storage::{Result, Timestamp};
use zerocopy::FromBytes;
use zerocopy::little_endian::{I16, U16};

/// A zone that is not recorded.
const NO_ZONE: i16 = -2047;
/// The type of a time that is local, in the zone beside it.
const LOCAL: u16 = 1;

/// 1/7.3.
#[derive(FromBytes)]
#[repr(C)]
pub struct Time {
    type_and_zone: U16,
    year: I16,
    month_to_second: [u8; 5],
    /// Hundredths of a second, of those, and of those again.
    fractions: [u8; 3],
}

impl Time {
    pub fn get(&self) -> Option<Timestamp> {
        let zone = if self.type_and_zone.get() >> 12 == LOCAL {
            (self.type_and_zone.get() << 4).cast_signed() >> 4
        } else {
            0
        };
        let microseconds =
            self.fractions.iter().try_fold(0, |sum, &part| (part < 100).then(|| sum * 100 + u32::from(part)));
        let zone = Some(zone).filter(|zone| *zone != NO_ZONE);
        civil_time(self.year.get(), self.month_to_second, microseconds.unwrap_or(0) * 1000, zone)
    }
}

/// UDF 2.1.1: the first byte gives the bits of each character.
pub fn name(stored: &[u8]) -> Result<Vec<u8>> {
    match stored {
        [8, bytes @ ..] => Ok(name_from_utf16(bytes.iter().map(|&byte| byte.into()))),
        [16, bytes @ ..] => Ok(name_from_utf16(bytes.as_chunks().0.iter().copied().map(u16::from_be_bytes))),
        _ => Err(damaged("a name has no known encoding")),
    }
}

/// A field of fixed size, whose last byte is the length of its name.
pub fn field(stored: &[u8]) -> String {
    let used = stored.split_last().map_or(stored, |(length, rest)| &rest[..rest.len().min((*length).into())]);
    String::from_utf8_lossy(&name(used).unwrap_or_default()).trim_end_matches('\0').into()
}
