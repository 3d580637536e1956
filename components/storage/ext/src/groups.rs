//! Block group descriptors.

use crc::{CRC_16_MODBUS, Crc};
use usbstack_read_only_fs::{damaged, view};
use usbstack_storage::{Disk, Result};
use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U32};

use crate::superblock::{self, Layout, compat, incompat, ro_compat};
use crate::{Reader, checksum};

const CHECKSUM: std::ops::Range<usize> = 30..32;

/// A wide descriptor has two of these: the low halves of its numbers, and then the high ones.
#[derive(Default, FromBytes)]
#[repr(C)]
struct Half {
    _bitmaps: [U32; 2],
    inode_table: U32,
    free_clusters: U16,
    _rest: [u8; 18],
}

pub struct Group {
    pub inode_table: u64,
    free_clusters: u64,
    pub is_sound: bool,
}

impl Layout {
    fn has_superblock(&self, group: u64) -> bool {
        let is_power_of = |base: u64| base.pow(group.ilog(base)) == group;
        match group {
            0 => true,
            _ if self.stored.compat.get() & compat::SPARSE_SUPER2 != 0 => {
                self.stored.backup_groups.iter().any(|backup| u64::from(*backup) == group)
            }
            _ => self.stored.ro_compat.get() & ro_compat::SPARSE_SUPER == 0 || [3, 5, 7].into_iter().any(is_power_of),
        }
    }

    /// The table follows the superblock. With `meta_bg`, each later block of it lies in the first group that it describes.
    fn descriptor_offset(&self, group: u64) -> Result<u64> {
        let per_block = self.block / self.descriptor_size;
        let (index, stored) = (group / per_block, &self.stored);
        let block =
            if stored.incompat.get() & incompat::META_BG == 0 || index < stored.first_meta_group.get().max(1).into() {
                superblock::OFFSET / self.block + 1 + index
            } else {
                let first = index * per_block;
                u64::from(stored.first_data_block)
                    + first * u64::from(stored.blocks_per_group)
                    + u64::from(self.has_superblock(first))
            };
        Ok(self.offset(block)? + group % per_block * self.descriptor_size)
    }

    fn descriptor_checksum(&self, group: u64, descriptor: &[u8]) -> Option<u16> {
        static CRC16: Crc<u16> = Crc::<u16>::new(&CRC_16_MODBUS);
        let (number, before, after) =
            ((group as u32).to_le_bytes(), &descriptor[..CHECKSUM.start], &descriptor[CHECKSUM.end..]);
        let old = || CRC16.checksum(&[&self.stored.uuid[..], &number, before, after].concat());
        let new = self.seed.map(|seed| checksum(seed, &[&number, before, &[0; 2], after]) as u16);
        new.or_else(|| (self.stored.ro_compat.get() & ro_compat::GDT_CSUM != 0).then(old))
    }
}

impl<D: Disk> Reader<D> {
    pub(crate) fn group(&mut self, number: u64) -> Result<Group> {
        if number >= self.layout.groups {
            return Err(damaged(format!("group {number} is outside the volume")));
        }
        let (offset, mut bytes) =
            (self.layout.descriptor_offset(number)?, vec![0; self.layout.descriptor_size as usize]);
        self.cache.read(offset, &mut bytes, 0)?;
        let (low, high) = (view::<Half>(&bytes, 0)?, view::<Half>(&bytes, size_of::<Half>()).unwrap_or_default());
        Ok(Group {
            inode_table: u64::from(low.inode_table) | u64::from(high.inode_table) << 32,
            free_clusters: u64::from(low.free_clusters) | u64::from(high.free_clusters) << 16,
            is_sound: self
                .layout
                .descriptor_checksum(number, &bytes)
                .is_none_or(|sum| bytes[CHECKSUM] == sum.to_le_bytes()),
        })
    }

    /// The superblock's own count is stale until a volume is unmounted.
    pub(crate) fn free_bytes(&mut self) -> Result<u64> {
        (0..self.layout.groups).try_fold(0_u64, |free, number| match self.group(number)? {
            group if group.is_sound => Ok(free.saturating_add(group.free_clusters * self.layout.cluster)),
            _ => Err(damaged(format!("the descriptor of group {number} has a wrong checksum"))),
        })
    }
}
