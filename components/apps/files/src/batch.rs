//! Small files that `cp` hands to the command in one call. See [`host::WRITE_BEHIND`](crate::host::WRITE_BEHIND).

use std::time::Duration;

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// No batch is longer.
pub const MAX_BYTES: usize = 512 << 10;
/// What a file is called until it is whole.
pub const PARTIAL_NAME: &str = ".usbstack-0.part";
/// In place of nanoseconds.
const NO_TIME: u32 = u32::MAX;

/// Of the last access and the last change, since 1970. `None` leaves one as it is.
pub type Times = [Option<Duration>; 2];

/// A whole file, or with an empty name only the times of the folder itself.
#[derive(Debug, PartialEq, Eq)]
pub struct Item<'a> {
    pub name: &'a str,
    pub times: Times,
    pub bytes: &'a [u8],
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Header {
    name_length: U32,
    size: U32,
    seconds: [U64; 2],
    nanoseconds: [U32; 2],
}

impl<'a> Item<'a> {
    pub fn append_to(&self, batch: &mut Vec<u8>) {
        let header = Header {
            name_length: (self.name.len() as u32).into(),
            size: (self.bytes.len() as u32).into(),
            seconds: self.times.map(|time| time.unwrap_or_default().as_secs().into()),
            nanoseconds: self.times.map(|time| time.map_or(NO_TIME, |time| time.subsec_nanos()).into()),
        };
        [header.as_bytes(), self.name.as_bytes(), self.bytes].into_iter().for_each(|part| batch.extend(part));
    }

    /// Takes the first item off `batch`. `None` at its end, or if what is there is no item.
    pub fn take_from(batch: &mut &'a [u8]) -> Option<Self> {
        let (header, mut rest) = Header::read_from_prefix(batch).ok()?;
        let name = str::from_utf8(rest.split_off(..header.name_length.get() as usize)?).ok()?;
        let bytes = rest.split_off(..header.size.get() as usize)?;
        let times = [0, 1].map(|index| {
            let nanoseconds = Some(header.nanoseconds[index].get()).filter(|count| *count < 1_000_000_000)?;
            Some(Duration::new(header.seconds[index].get(), nanoseconds))
        });
        *batch = rest;
        Some(Self { name, times, bytes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_come_back_as_they_went_in_and_one_that_is_cut_short_is_left() {
        let items = [
            Item { name: "é.txt", times: [None, Some(Duration::new(u64::MAX, 999_999_999))], bytes: b"text" },
            Item { name: "", times: [Some(Duration::ZERO), None], bytes: b"" },
        ];
        let mut batch = Vec::new();
        items.iter().for_each(|item| item.append_to(&mut batch));
        let mut rest = &batch[..];
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| Item::take_from(&mut rest))), items);
        let mut cut = &batch[..size_of::<Header>() + 8];
        assert_eq!((Item::take_from(&mut cut), cut.len()), (None, size_of::<Header>() + 8));
    }
}
