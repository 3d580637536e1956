//! The header of LUKS1.

use usbstack_derivation::Method;
use usbstack_fs_common::PageCache;
use usbstack_read_only_fs::view;
use usbstack_storage::{Disk, ErrorKind, Result};
use zerocopy::FromBytes;
use zerocopy::big_endian::{U16, U32};

use crate::slot::{Slot, derivation};
use crate::spec::{Spec, hash};
use crate::{Header, MAGIC, SECTOR, text};

const ACTIVE: u32 = 0x00AC_71F3;

#[derive(FromBytes)]
#[repr(C)]
struct Stored {
    magic: [u8; 6],
    version: U16,
    cipher: [u8; 32],
    mode: [u8; 32],
    hash: [u8; 32],
    data_sector: U32,
    key_size: U32,
    digest: [u8; 20],
    digest_salt: [u8; 32],
    digest_iterations: U32,
    _uuid: [u8; 40],
    slots: [StoredSlot; 8],
}

#[derive(FromBytes)]
#[repr(C)]
struct StoredSlot {
    state: U32,
    iterations: U32,
    salt: [u8; 32],
    sector: U32,
    stripes: U32,
}

pub fn read(cache: &mut PageCache<impl Disk>) -> Result<Option<Header>> {
    let stored = match cache.peek(0, size_of::<Stored>()) {
        // LUKS2 has a second header.
        Err(error) if error.kind == ErrorKind::Device => None,
        bytes => bytes?.and_then(|bytes| view::<Stored>(&bytes, 0).ok()),
    };
    let Some(stored) = stored.filter(|stored| stored.magic == MAGIC && stored.version == 1) else { return Ok(None) };
    let (spec, hash) =
        (Spec::parse(&format!("{}-{}", text(&stored.cipher), text(&stored.mode)))?, hash(&text(&stored.hash))?);
    let key_size = stored.key_size.get() as usize;
    let slots = stored.slots.iter().filter(|slot| slot.state == ACTIVE).map(|slot| {
        Ok(Slot {
            derivation: derivation(Method::Pbkdf2(hash, slot.iterations.get()), &slot.salt, key_size),
            spec,
            offset: u64::from(slot.sector) * SECTOR,
            stripes: slot.stripes.get(),
            hash,
            key_size,
            digest: stored.digest.into(),
            check: derivation(
                Method::Pbkdf2(hash, stored.digest_iterations.get()),
                &stored.digest_salt,
                stored.digest.len(),
            ),
        })
    });
    let (offset, sector) = (u64::from(stored.data_sector) * SECTOR, SECTOR as u32);
    Ok(Some(Header { format: "LUKS1", offset, size: None, sector, first_iv: 0, spec, slots: slots.collect() }))
}
