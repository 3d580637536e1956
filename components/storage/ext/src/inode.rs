//! Inodes.

use usbstack_read_only_fs::{damaged, slice, view};
use usbstack_storage::{Disk, Result, Times, Timestamp};
use zerocopy::FromBytes;
use zerocopy::little_endian::{I32, U16, U32};

use crate::map::Map;
use crate::{Reader, checksum};

pub mod flag {
    pub const ENCRYPTED: u32 = 0x800;
    pub const EXTENTS: u32 = 0x8_0000;
    pub const INLINE_DATA: u32 = 0x1000_0000;
}

/// Where the two halves of the checksum lie.
const CHECKSUM: [usize; 2] = [124, 130];
const ATTRIBUTES_MAGIC: u32 = 0xEA02_0000;
/// The index of the prefix `system.`.
const SYSTEM: u8 = 7;

#[derive(FromBytes)]
#[repr(C)]
pub struct Head {
    pub mode: U16,
    _owner: U16,
    size_low: U32,
    accessed: I32,
    _changed: I32,
    modified: I32,
    _deleted_and_group: [u8; 6],
    links: U16,
    _blocks: U32,
    flags: U32,
    _version: U32,
    /// A map, a short link's target, or the start of inline data.
    pub block: [u8; 60],
    generation: [u8; 4],
    _attribute_block: U32,
    size_high: U32,
    _rest: [u8; 16],
}

/// What follows the head in a large inode. Its first field says how much of it is there.
mod extra {
    pub const SIZE: usize = 128;
    pub const MODIFIED: usize = 136;
    pub const ACCESSED: usize = 140;
    pub const CREATED: usize = 144;
}

#[derive(FromBytes)]
#[repr(C)]
struct AttributeEntry {
    name_length: u8,
    prefix: u8,
    value_offset: U16,
    _value_inode: U32,
    value_length: U32,
    _hash: U32,
}

pub struct Inode {
    pub head: Head,
    bytes: Vec<u8>,
    /// Where the fields end, and extended attributes start.
    fields: usize,
    /// What the checksums of its blocks start from.
    pub seed: Option<u32>,
}

impl<D: Disk> Reader<D> {
    pub(crate) fn inode(&mut self, number: u32) -> Result<Inode> {
        let (size, per_group) = (self.layout.inode_size, u64::from(self.layout.stored.inodes_per_group));
        if number == 0 || number > self.layout.stored.inodes.get() {
            return Err(damaged(format!("inode {number} is outside the volume")));
        }
        let group = self.group(u64::from(number - 1) / per_group)?;
        // Where inodes have checksums, those show whether a bad descriptor still leads to them.
        if !group.is_sound && self.layout.seed.is_none() {
            return Err(damaged(format!("the descriptor of inode {number}'s group has a wrong checksum")));
        }
        let (table, mut bytes) = (self.layout.offset(group.inode_table)?, vec![0; size as usize]);
        self.cache.read(table + u64::from(number - 1) % per_group * size, &mut bytes, table + per_group * size)?;
        let head: Head = view(&bytes, 0)?;
        let fields = size_of::<Head>() + view::<U16>(&bytes, extra::SIZE).map_or(0, usize::from);
        let seed = self.layout.seed.map(|seed| checksum(seed, &[&number.to_le_bytes(), &head.generation]));
        if fields > bytes.len() || seed.is_some_and(|seed| !take_checksum(&mut bytes, fields, seed)) {
            return Err(damaged(format!("inode {number} has a wrong checksum or size")));
        }
        if head.links == 0 {
            return Err(damaged(format!("inode {number} is free")));
        }
        Ok(Inode { head, bytes, fields, seed })
    }
}

/// Zeroes the checksum, and says whether it was right.
fn take_checksum(bytes: &mut [u8], fields: usize, seed: u32) -> bool {
    let mut stored = Vec::new();
    for at in CHECKSUM.into_iter().filter(|at| at + 2 <= fields) {
        stored.extend([at, at + 1].map(|at| std::mem::take(&mut bytes[at])));
    }
    checksum(seed, &[bytes]).to_le_bytes().starts_with(&stored)
}

impl Inode {
    pub fn has(&self, flag: u32) -> bool {
        self.head.flags.get() & flag != 0
    }

    pub fn size(&self) -> u64 {
        u64::from(self.head.size_low) | u64::from(self.head.size_high) << 32
    }

    /// The high half of a folder's size was once another field.
    pub fn folder_size(&self) -> u64 {
        self.head.size_low.into()
    }

    pub fn map(&self) -> Map {
        Map { root: self.head.block, has_extents: self.has(flag::EXTENTS), seed: self.seed }
    }

    pub fn times(&self) -> Times {
        let fields = &self.bytes[..self.fields];
        let field = |at: usize| (at + 4 <= fields.len()).then(|| view::<U32>(fields, at).ok()).flatten().map(U32::get);
        // Two more bits of seconds lie below the nanoseconds.
        let time = |seconds: i32, more: usize| {
            let more = field(more).unwrap_or(0);
            let seconds = i64::from(seconds) + (i64::from(more & 3) << 32);
            (more >> 2 < 1_000_000_000).then_some(Timestamp { seconds, nanoseconds: more >> 2, utc_offset: Some(0) })
        };
        Times {
            created: field(extra::CREATED)
                .filter(|seconds| *seconds != 0)
                .and_then(|at| time(at as i32, extra::CREATED + 4)),
            modified: time(self.head.modified.get(), extra::MODIFIED),
            accessed: time(self.head.accessed.get(), extra::ACCESSED),
        }
    }

    /// Inline data starts in the place of the map, and goes on in the attribute `system.data`.
    pub fn inline_data(&self) -> Result<Vec<u8>> {
        let (area, mut offset) = (self.bytes.get(self.fields + 4..).unwrap_or_default(), 0);
        let has_attributes = view::<U32>(&self.bytes, self.fields).is_ok_and(|magic| magic == ATTRIBUTES_MAGIC);
        while has_attributes && view::<U32>(area, offset)? != 0 {
            let entry: AttributeEntry = view(area, offset)?;
            let name = slice(area, offset + size_of::<AttributeEntry>(), entry.name_length.into())?;
            if entry.prefix == SYSTEM && name == b"data" {
                let more = slice(area, entry.value_offset.into(), entry.value_length.get() as usize)?;
                return Ok([&self.head.block[..], more].concat());
            }
            offset += (size_of::<AttributeEntry>() + name.len()).next_multiple_of(4);
        }
        Err(damaged("an inode lacks its inline data"))
    }
}
