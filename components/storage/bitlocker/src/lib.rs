//! BitLocker and BitLocker To Go, read-only, from Windows Vista on.

mod boot;
mod datum;
mod metadata;
mod protectors;
mod regions;
mod used_space;

use usbstack_crypt::{Aes, Cipher, Iv, Keys, Layout, Mode, Unlocking};
use usbstack_fs_common::PageCache;
use usbstack_read_only_fs::{slice, unsupported};
use usbstack_storage::{Block, Disk, Result};

use crate::boot::Boot;
use crate::datum::Key;
use crate::metadata::Metadata;

/// The plaintext of the BitLocker volumes on `below`.
pub fn layer<B: Block>(below: B, keys: Keys) -> Unlocking<B> {
    Unlocking::new(below, keys, unlock)
}

fn unlock<D: Disk>(cache: &mut PageCache<D>, keys: &Keys) -> Result<Option<Layout>> {
    let Some(boot) = Boot::read(cache)? else { return Ok(None) };
    let (metadata, sector) = (Metadata::read(cache, &boot)?, boot.sector);
    let size = cache.info().size / sector * sector;
    let regions = regions::of(cache, &boot, &metadata, size)?;
    let key = (!metadata.is_decrypted()).then(|| protectors::volume_key(&metadata.data, keys)).transpose()?;
    let cipher = key.map(|key| cipher(&key, sector)).transpose()?;
    Ok(Some(Layout { format: "BitLocker", size, sector: sector as u32, regions, cipher, origin: 0 }))
}

/// Each odd method is the one before it, with keys of 256 bits.
fn cipher(Key { method, bytes }: &Key, sector: u64) -> Result<Cipher> {
    let size = 16 << (method & 1);
    let key = |offset| Aes::new(slice(bytes, offset, size)?);
    let (mode, iv, unit) = match method & !1 {
        0x8000 => (Mode::Elephant(key(32)?), Iv::Encrypted(key(0)?), 1),
        0x8002 => (Mode::Cbc, Iv::Encrypted(key(0)?), 1),
        0x8004 => (Mode::Xts(key(size)?), Iv::Plain64, sector),
        _ => return Err(unsupported(format_args!("BitLocker's method {method:#x}"))),
    };
    Ok(Cipher { key: key(0)?, mode, iv, unit, first: 0 })
}
