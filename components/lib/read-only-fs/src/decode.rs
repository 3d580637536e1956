//! Taking structures, names and times out of untrusted bytes.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use usbstack_storage::{Result, Timestamp};
use zerocopy::FromBytes;

use crate::damaged;

/// `length` bytes at `offset`, or `Damaged` if they are not all there.
pub fn slice(bytes: &[u8], offset: usize, length: usize) -> Result<&[u8]> {
    let found = bytes.get(offset..).and_then(|rest| rest.get(..length));
    found.ok_or_else(|| damaged("a structure reaches past the one that holds it"))
}

/// The structure at `offset`.
pub fn view<T: FromBytes>(bytes: &[u8], offset: usize) -> Result<T> {
    Ok(T::read_from_bytes(slice(bytes, offset, size_of::<T>())?).expect("it has the size"))
}

/// UTF-8. Half of a surrogate pair is written as if it were a character, so that different names stay different.
pub fn name_from_utf16(units: impl IntoIterator<Item = u16>) -> Vec<u8> {
    let units = units.into_iter();
    let mut bytes = Vec::with_capacity(units.size_hint().0);
    for character in char::decode_utf16(units) {
        match character.map_err(|error| error.unpaired_surrogate()) {
            Ok(character) => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            Err(half) => bytes.extend([0xED, 0x80 | (half >> 6) as u8 & 0x3F, 0x80 | half as u8 & 0x3F]),
        }
    }
    bytes
}

/// A wall clock's month, day, hour, minute and second, in a zone that is `utc_offset` minutes east.
/// `None` if it is no date.
pub fn civil_time(year: i16, fields: [u8; 5], nanoseconds: u32, utc_offset: Option<i16>) -> Option<Timestamp> {
    let [month, day, hour, minute, second] = fields.map(u8::cast_signed);
    let time = DateTime::new(year, month, day, hour, minute, second, nanoseconds.try_into().ok()?).ok()?;
    let zone = Offset::from_seconds(i32::from(utc_offset.unwrap_or(0)) * 60).ok()?;
    let seconds = zone.to_timestamp(time.with().subsec_nanosecond(0).build().ok()?).ok()?.as_second();
    Some(Timestamp { seconds, nanoseconds, utc_offset })
}
