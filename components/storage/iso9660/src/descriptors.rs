//! Volume descriptors (section 8).

use usbstack_read_only_fs::{PageCache, damaged, is_local};
use usbstack_storage::{Disk, Result};
use zerocopy::little_endian::{U16, U32};
use zerocopy::{FromBytes, IntoBytes};

use crate::SECTOR;
use crate::record::{Record, from_ucs2};

pub const FIRST: u64 = 16 * SECTOR;
pub const STANDARD_ID: &[u8] = b"CD001";
const MAX_DESCRIPTORS: u64 = 84;
const PRIMARY: u8 = 1;
const SUPPLEMENTARY: u8 = 2;
const TERMINATOR: u8 = 255;

/// A number that is stored in both byte orders is read in the first.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct Descriptor {
    kind: u8,
    standard_id: [u8; 5],
    _version_to_system_id: [u8; 34],
    volume_id: [u8; 32],
    _unused: [u8; 8],
    blocks: [U32; 2],
    escapes: [u8; 32],
    _volume_set: [u8; 8],
    block_size: [U16; 2],
    _path_tables: [u8; 24],
    root: [u8; 34],
}

pub struct Descriptors {
    pub label: String,
    pub block: u64,
    pub blocks: u64,
    pub root: u64,
    pub joliet_root: Option<u64>,
}

/// Joliet's label has every character, but only half as many.
fn label(primary: &Descriptor, joliet: Option<&Descriptor>) -> String {
    let trimmed = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches([' ', '\0']).to_owned();
    let (long, exact) = (trimmed(&primary.volume_id), joliet.map(|joliet| trimmed(&from_ucs2(&joliet.volume_id))));
    exact.filter(|exact| !exact.is_empty() && !long.starts_with(exact)).unwrap_or(long)
}

impl Descriptors {
    /// Only a drive's table of contents says where later sessions start, but most writers put the next straight after.
    pub fn has_later_session(&self, cache: &mut PageCache<impl Disk>) -> Result<bool> {
        for alignment in [1, 16, 32] {
            match cache
                .peek((self.blocks * self.block).next_multiple_of(alignment * SECTOR) + FIRST + 1, STANDARD_ID.len())
            {
                Ok(Some(id)) if id == STANDARD_ID => return Ok(true),
                Err(error) if !is_local(&error) => return Err(error),
                _ => {}
            }
        }
        Ok(false)
    }

    pub fn read(cache: &mut PageCache<impl Disk>) -> Result<Self> {
        let (mut primary, mut joliet) = (None, None);
        for index in 0..MAX_DESCRIPTORS {
            let descriptor: Descriptor = match cache.get(FIRST + index * SECTOR) {
                Err(error) if primary.is_some() && is_local(&error) => {
                    log::warn!("a volume descriptor is lost, and any longer names with it: {error}");
                    break;
                }
                descriptor => descriptor?,
            };
            match (descriptor.kind, descriptor.escapes) {
                (kind, _) if kind == TERMINATOR || descriptor.standard_id != STANDARD_ID => break,
                (PRIMARY, _) => _ = primary.get_or_insert(descriptor),
                (SUPPLEMENTARY, [b'%', b'/', b'@' | b'C' | b'E', ..]) => joliet = Some(descriptor),
                _ => {}
            }
        }
        let primary = primary.ok_or_else(|| damaged("it has no primary volume descriptor"))?;
        let block = u64::from(primary.block_size[0]);
        if !matches!(block, 512 | 1024 | 2048) {
            return Err(damaged(format!("it has blocks of {block} bytes")));
        }
        let root = |descriptor: &Descriptor| Record::first_block_of(&descriptor.root);
        Ok(Self {
            label: label(&primary, joliet.as_ref()),
            block,
            blocks: primary.blocks[0].into(),
            root: root(&primary)?,
            joliet_root: joliet.as_ref().map(root).transpose()?,
        })
    }
}
