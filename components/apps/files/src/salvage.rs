//! Reading on past bad sectors, in one pass.

use std::ops::Range;

use usbstack_storage::{BLOCK_SIZES, Data, ErrorKind, Result};

use crate::reader::CHUNK;

/// The step between a whole read and a sector. A failed read can take seconds, so few steps beat halving.
pub const NARROW: u32 = 64 << 10;
const LARGEST_SECTOR: usize = BLOCK_SIZES[BLOCK_SIZES.len() - 1] as usize;

/// Passes `range` to `take`, with zeros for what is unreadable, and gives how many bytes that is.
/// `read` must give at least one byte.
pub fn read_around_faults(
    range: Range<u64>,
    sector: u32,
    mut read: impl FnMut(u64, u32) -> Result<Data>,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<u64> {
    let steps = [CHUNK, NARROW, sector.clamp(BLOCK_SIZES[0], LARGEST_SECTOR as u32)].map(u64::from);
    // Each step but the last is too large up to here.
    let mut failed_until = [0; 2];
    let (mut offset, mut missing) = (range.start, 0);
    while offset < range.end {
        let level = failed_until.iter().take_while(|end| offset < **end).count();
        let end = (offset + 1).next_multiple_of(steps[level]).min(range.end);
        match read(offset, (end - offset) as u32) {
            Ok(data) => offset += take(&data).map(|()| data.len() as u64)?,
            Err(error) if error.kind != ErrorKind::Device => return Err(error),
            Err(_) if level < failed_until.len() => failed_until[level] = end,
            Err(_) => {
                take(&[0; LARGEST_SECTOR][..(end - offset) as usize])?;
                (missing, offset) = (missing + end - offset, end);
            }
        }
    }
    Ok(missing)
}
