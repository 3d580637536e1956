//! Compares an area with the drivers' signatures, and with those of the formats that we can only name.

use std::ops::Range;

use usbstack_fs_common::{PageCache, identify};
use usbstack_storage::{Block, Disk, OpenOptions, Result};

use crate::bindings::exports::usbstack::probe::survey::{Area, Pattern, Signature};
use crate::units::ends_the_survey;

pub struct Signatures {
    pub all: Vec<Signature>,
    pub distant: Range<u32>,
}

/// What cannot be read matches nothing. The drivers that are then asked will name the cause.
fn tolerate<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if ends_the_survey(&error) => Err(error),
        result => Ok(result.ok()),
    }
}

fn has(cache: &mut PageCache<impl Disk>, size: u64, Pattern { offset, bytes }: &Pattern) -> Result<bool> {
    let Some(offset) = u64::try_from(*offset).ok().or(size.checked_add_signed(*offset)) else { return Ok(false) };
    Ok(tolerate(cache.peek(offset, bytes.len()))?.flatten().is_some_and(|found| found == *bytes))
}

/// Fills in `matches`, and `format` if `wants_name` says so. That is told whether anything matched.
pub fn compare(
    block: &impl Block,
    area: &mut Area,
    options: OpenOptions,
    signatures: &Signatures,
    with_distant: bool,
    wants_name: impl Fn(bool) -> bool,
) -> Result<()> {
    let Some(mut cache) = tolerate(block.open(area.disk.id, options).and_then(PageCache::new))? else { return Ok(()) };
    'signatures: for (index, signature) in (0..).zip(&signatures.all) {
        let has_near = area.matches.first().is_some_and(|first| *first < signatures.distant.start);
        if signatures.distant.contains(&index) && (has_near || !with_distant) {
            continue;
        }
        for pattern in signature {
            if !has(&mut cache, area.disk.size, pattern)? {
                continue 'signatures;
            }
        }
        area.matches.push(index);
    }
    if wants_name(!area.matches.is_empty()) {
        area.format = tolerate(identify(&mut cache))?.flatten().map(String::from);
    }
    Ok(())
}
