//! Writing zeros and padding.

use std::ops::Range;

use usbstack_storage::{Disk, Payload, Result};

/// Small enough that the layers below can expand it at no cost in memory.
pub const ZEROS_PER_WRITE: u64 = 1 << 20;

/// Splits `range` at multiples of [`ZEROS_PER_WRITE`] from its start.
pub fn zero_writes(range: Range<u64>) -> impl Iterator<Item = (u64, Payload)> {
    let end = range.end;
    range.step_by(ZEROS_PER_WRITE as usize).map(move |at| (at, Payload::Zeros((end - at).min(ZEROS_PER_WRITE) as u32)))
}

/// For formatting. The range is whole blocks.
pub fn write_zeros(disk: &mut impl Disk, range: Range<u64>) -> Result<()> {
    zero_writes(range).try_for_each(|(offset, zeros)| disk.write(offset, &zeros))
}

/// For formatting: writes `bytes` and fills their last block with zeros.
pub fn write_padded(disk: &mut impl Disk, offset: u64, bytes: &[u8]) -> Result<()> {
    let mut padded = bytes.to_vec();
    padded.resize(bytes.len().next_multiple_of(disk.info().block_size as usize), 0);
    disk.write(offset, &Payload::copy_of(&padded))
}
