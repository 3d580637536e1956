//! Reading and writing through the shortcuts of the part below.

use std::ops::Range;
use std::sync::LazyLock;

use super::{Ticket, abi};
use crate::parcel::Kept;
use crate::{BLOCK_SIZES, Chunk, ErrorKind, Packed, Parcel, Payload, Result, WasiTransfer};

/// A file system must see what is shorter, or is not whole blocks, so that goes to it directly.
const LEAST_TO_PUT: usize = 4096;

static IS_KEPT: LazyLock<bool> = LazyLock::new(abi::is_kept);

/// One hold on a parcel.
struct Hold(u64);

impl Kept for Hold {
    fn number(&self) -> u64 {
        self.0
    }

    fn get(&self, range: Range<usize>) -> Vec<u8> {
        let bytes = abi::get(self.0, range.start, range.len());
        assert_eq!(bytes.len(), range.len(), "the part below lost data that it was given");
        bytes
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        abi::release(self.0);
    }
}

pub fn hold(Ticket { parcel, range }: Ticket) -> Option<Parcel> {
    abi::hold(parcel, range.end).then(|| Parcel::kept(Hold(parcel), range))
}

/// The answer to a `read` of `length` bytes, with any bytes that it left.
pub fn pick_up(length: u32, answer: Chunk<WasiTransfer>) -> Result<Chunk<WasiTransfer>> {
    match answer {
        Chunk::Lines(Packed { lines, length: left @ 1.. }) if lines.is_empty() => match abi::pick_up() {
            bytes if bytes.len() == left as usize => Chunk::Bytes(bytes).at_most(length),
            _ => Err(ErrorKind::Protocol.because("a driver did not give the bytes that it had left to pick up")),
        },
        chunk => Ok(chunk),
    }
}

/// Makes a call to `write`, with a ticket if a keeper takes the bytes.
pub fn write_bytes(bytes: &[u8], write: impl FnOnce(&Payload) -> Result<()>) -> Result<()> {
    let is_worth_it = bytes.len() >= LEAST_TO_PUT && bytes.len().is_multiple_of(BLOCK_SIZES[0] as usize);
    match (is_worth_it && *IS_KEPT).then(|| abi::put(bytes)).flatten().map(Hold) {
        Some(hold) => write(&Ticket { parcel: hold.0, range: 0..bytes.len() }.payload()),
        None => write(&Payload::copy_of(bytes)),
    }
}

/// As [`write_bytes`].
pub fn write_parcel(data: &Parcel, write: impl FnOnce(&Payload) -> Result<()>) -> Result<()> {
    match data.place_below() {
        Some((parcel, skip)) if data.len() > size_of::<crate::Line>() => {
            write(&Ticket { parcel, range: skip..skip + data.len() }.payload())
        }
        _ if data.is_zeros() => write(&data.payload()),
        _ => write_bytes(&data.bytes(), write),
    }
}
