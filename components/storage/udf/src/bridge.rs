//! Discs that have ISO 9660 beside UDF.

use usbstack_read_only_fs::PageCache;
use usbstack_storage::{Disk, Result};
use zerocopy::little_endian::U32;

use crate::RECOGNITION;

const SECTOR: u64 = 2048;
/// ECMA-119 8.4.18 and 9.1.3: in the primary descriptor, the sector of the root folder.
const ROOT_SECTOR: u64 = 158;
/// SUSP 5.3: the root's first record announces Rock Ridge here.
const SHARING_MARK: u64 = 34;

/// Given Rock Ridge, genisoimage keeps links and devices there, and writes them as empty files in UDF.
pub fn hides_links<D: Disk>(cache: &mut PageCache<D>, implementation: &[u8]) -> Result<bool> {
    if !implementation.starts_with(b"*genisoimage") {
        return Ok(false);
    }
    let root = u64::from(cache.get::<U32>(RECOGNITION + ROOT_SECTOR)?.get()) * SECTOR;
    Ok(cache.peek(root + SHARING_MARK, 2)?.as_deref() == Some(b"SP"))
}
