//! LUKS 1 and 2, read-only, after their on-disk format specifications.

mod luks1;
mod luks2;
mod slot;
mod spec;

use rangemap::RangeMap;
use usbstack_crypt::{Keys, Layout, Region, Unlocking};
use usbstack_fs_common::{PageCache, damaged};
use usbstack_read_only_fs::{is_local, unsupported};
use usbstack_storage::{BLOCK_SIZES, Block, Disk, ErrorKind, Result};

use crate::slot::Slot;
use crate::spec::Spec;

const MAGIC: [u8; 6] = *b"LUKS\xba\xbe";
/// Key material, and initial vectors, go by sectors of this size.
const SECTOR: u64 = 512;

/// What either version's header comes to.
struct Header {
    format: &'static str,
    /// Where the data starts, and its size unless it reaches the end of the disk.
    offset: u64,
    size: Option<u64>,
    sector: u32,
    first_iv: u64,
    spec: Spec,
    /// In the order in which to try them.
    slots: Vec<Result<Slot>>,
}

/// The plaintext of the LUKS volumes on `below`.
pub fn layer<B: Block>(below: B, keys: Keys) -> Unlocking<B> {
    Unlocking::new(below, keys, unlock)
}

/// A field of fixed size.
fn text(field: &[u8]) -> String {
    String::from_utf8_lossy(field.split(|byte| *byte == 0).next().unwrap_or_default()).into_owned()
}

fn unlock<D: Disk>(cache: &mut PageCache<D>, keys: &Keys) -> Result<Option<Layout>> {
    let Some(header) = luks1::read(cache)?.map_or_else(|| luks2::read(cache), |header| Ok(Some(header)))? else {
        return Ok(None);
    };
    let Header { format, offset, size, sector, .. } = header;
    if offset == 0 {
        return Err(unsupported("a LUKS header that is detached from its data"));
    }
    if !BLOCK_SIZES.contains(&sector) {
        return Err(damaged(format!("its sectors have {sector} bytes")));
    }
    let size =
        cache.info().size.saturating_sub(offset).min(size.unwrap_or(u64::MAX)) / u64::from(sector) * u64::from(sector);
    if size == 0 {
        return Err(damaged("the disk ends before its data starts"));
    }
    let cipher = Some(header.spec.cipher(&volume_key(cache, &header, keys)?, header.first_iv)?);
    let regions = RangeMap::from_iter([(0..size, Region::Encrypted(offset))]);
    Ok(Some(Layout { format, size, sector, regions, cipher, origin: offset }))
}

fn volume_key(cache: &mut PageCache<impl Disk>, header: &Header, keys: &Keys) -> Result<Vec<u8>> {
    let (mut untried, mut tried) = (None, 0);
    for password in keys.spellings()? {
        for slot in &header.slots {
            match slot.as_ref().map_err(Clone::clone).and_then(|slot| slot.open(cache, password, keys)) {
                Ok(Some(key)) => return Ok(key),
                Ok(None) => tried += 1,
                Err(error) if is_local(&error) => _ = untried.get_or_insert(error),
                Err(error) => return Err(error),
            }
        }
    }
    Err(match untried {
        None if tried == 0 => ErrorKind::Access.because("it has no key slot, so no key opens it"),
        None => ErrorKind::Access
            .because(format!("the key is wrong: it opens no key slot of this {} volume", header.format)),
        Some(error) if tried == 0 => error,
        Some(error) => error.context("the key is wrong, unless it is for a key slot that cannot be tried"),
    })
}
