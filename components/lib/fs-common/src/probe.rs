//! Naming what a disk holds.

use std::ops::Range;

use usbstack_storage::{Disk, ErrorKind, Result};

use crate::signatures::{GPT, PACKERS, Place, SIGNATURES};
use crate::{PAGE_SIZE, PageCache};

const MBR_ENTRIES: Range<usize> = 446..510;
const BOOT_SIGNATURE: &[u8] = &[0x55, 0xAA];

/// The furthest from the start is the second header of LUKS2, at up to 4 MiB.
const LEADING_AREA: u64 = (4 << 20) + (64 << 10);
/// GPT's backup, ZFS's last labels, and the metadata of software and firmware RAID.
const TRAILING_AREA: u64 = 2 << 20;
const BTRFS_MIRRORS: [u64; 2] = [64 << 20, 256 << 30];
const BYTES_PER_READ: u64 = 1 << 20;

/// The parts of a disk of `size` bytes where any known format keeps a signature, in order and without overlap.
/// A formatter zeroes them, so that no other tool finds the old content.
pub fn signature_areas(size: u64) -> impl Iterator<Item = Range<u64>> {
    let leading = 0..LEADING_AREA.min(size);
    let trailing = size.saturating_sub(TRAILING_AREA).max(leading.end)..size;
    let mirrors = BTRFS_MIRRORS.map(|start| start..(start + PAGE_SIZE).min(trailing.start));
    [leading].into_iter().chain(mirrors).chain([trailing]).filter(|area| !area.is_empty())
}

/// The name of what the disk holds, such as "NTFS", going by the signatures that can be read.
pub fn identify<D: Disk>(cache: &mut PageCache<D>) -> Result<Option<&'static str>> {
    for (place, signature, name) in SIGNATURES {
        let (fixed, near_end) = match place {
            Place::At(offsets) => (*offsets, None),
            Place::NearEnd(offset) => (&[][..], offset(cache.info().size)),
        };
        for offset in fixed.iter().copied().chain(near_end) {
            match cache.peek(offset, signature.len()) {
                Ok(Some(bytes)) if bytes == *signature => return Ok(Some(name)),
                Err(error) if error.kind != ErrorKind::Device => return Err(error),
                _ => {}
            }
        }
    }
    Ok(None)
}

/// The message of a driver's `Unrecognized` error: what the disk holds instead, and what to do about it.
/// It advises a format only if all the [`signature_areas`] are blank.
pub fn describe<D: Disk>(cache: &mut PageCache<D>) -> Result<String> {
    let (name, is_whole_unit) = (identify(cache)?, cache.info().id.partition == 0);
    if let Some(name) = name.filter(|&name| !(is_whole_unit && name == GPT)) {
        return Ok(format!("this is {name}, which this driver cannot read"));
    }
    if cache.peek(0, PAGE_SIZE as usize)?.is_some_and(|start| is_blank(&start)) {
        // A disk that has lost its first blocks still holds its files.
        let advice = match signature_areas_are_blank(cache)? {
            true => "and if it never did, it needs formatting",
            false => "since there is data further on",
        };
        return Ok(format!("the start of this disk is blank; if it held files they may still be there, {advice}"));
    }
    if is_whole_unit && let Some(start) = cache.peek(0, MBR_ENTRIES.end + BOOT_SIGNATURE.len())? {
        if let Some((_, packer)) = PACKERS.iter().find(|(signature, _)| start.starts_with(signature)) {
            return Ok(format!("this is {packer} file; unpack the image first"));
        }
        if name.is_some() || start.ends_with(BOOT_SIGNATURE) && start[MBR_ENTRIES].iter().any(|&byte| byte != 0) {
            return Ok("this looks like a partition table".into());
        }
    }
    Ok("this is no known file system; if it is encrypted or damaged, unlock or repair it first".into())
}

/// Erased flash reads as either.
fn is_blank(page: &[u8]) -> bool {
    [[0; PAGE_SIZE as usize], [0xFF; PAGE_SIZE as usize]].iter().any(|blank| blank.starts_with(page))
}

fn signature_areas_are_blank<D: Disk>(cache: &mut PageCache<D>) -> Result<bool> {
    for area in signature_areas(cache.info().size) {
        for offset in area.clone().step_by(BYTES_PER_READ as usize) {
            let mut bytes = vec![0; (area.end - offset).min(BYTES_PER_READ) as usize];
            match cache.disk().read_exact(offset, &mut bytes) {
                Ok(()) if bytes.chunks(PAGE_SIZE as usize).all(is_blank) => {}
                Err(error) if error.kind != ErrorKind::Device => return Err(error),
                _ => return Ok(false),
            }
        }
    }
    Ok(true)
}
