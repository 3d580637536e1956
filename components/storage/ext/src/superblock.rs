//! The superblock.

use usbstack_read_only_fs::{PageCache, damaged, is_local, unsupported};
use usbstack_storage::{Disk, Result};
use zerocopy::little_endian::{U16, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::checksum;

pub const OFFSET: u64 = 1024;
pub const MAGIC_OFFSET: u64 = OFFSET + 56;
pub const MAGIC: u16 = 0xEF53;
/// The copy in group 1, for blocks of 4, 1 and 2 KiB.
const BACKUPS: [u64; 3] = [32768 << 12, 8193 << 10, 16384 << 11];

pub mod compat {
    pub const HAS_JOURNAL: u32 = 0x4;
    pub const SPARSE_SUPER2: u32 = 0x200;
}

pub mod incompat {
    pub const FILETYPE: u32 = 0x2;
    pub const RECOVER: u32 = 0x4;
    pub const META_BG: u32 = 0x10;
    pub const WIDE: u32 = 0x80;
    pub const CSUM_SEED: u32 = 0x2000;
    /// Those of ext2 and ext3.
    pub const OLD: u32 = FILETYPE | RECOVER | META_BG;
    /// extent, mmp, flex_bg, ea_inode, large_dir, inline_data, encrypt and casefold need nothing of the whole volume.
    pub const KNOWN: u32 =
        OLD | WIDE | CSUM_SEED | 0x40 | 0x100 | 0x200 | 0x400 | 0x4000 | 0x8000 | 0x1_0000 | 0x2_0000;
    pub const REFUSED: [(u32, &str); 3] = [(0x1, "compression"), (0x8, "journal_dev"), (0x1000, "dirdata")];
}

pub mod ro_compat {
    pub const SPARSE_SUPER: u32 = 0x1;
    pub const GDT_CSUM: u32 = 0x10;
    pub const BIGALLOC: u32 = 0x200;
    pub const METADATA_CSUM: u32 = 0x400;
    /// Those of ext2 and ext3.
    pub const OLD: u32 = 0x7;
}

/// In `state`, where the other bits tell of errors.
const CLEAN: u16 = 1;
const ERRORS: u16 = 2;

#[derive(FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Superblock {
    pub inodes: U32,
    blocks_low: U32,
    _counts: [U32; 3],
    pub first_data_block: U32,
    log_block_size: U32,
    log_cluster_size: U32,
    pub blocks_per_group: U32,
    _clusters_per_group: U32,
    pub inodes_per_group: U32,
    _times_and_mounts: [u8; 12],
    magic: U16,
    state: U16,
    _checks: [u8; 16],
    revision: U32,
    _reserved_and_first_inode: [u8; 8],
    inode_size: U16,
    _group: U16,
    pub compat: U32,
    pub incompat: U32,
    pub ro_compat: U32,
    pub uuid: [u8; 16],
    label: [u8; 16],
    _last_mounted_to_journal_uuid: [u8; 88],
    pub journal_inode: U32,
    _journal_device_to_backup_type: [u8; 26],
    descriptor_size: U16,
    _mount_options: U32,
    pub first_meta_group: U32,
    _made_and_journal_blocks: [u8; 72],
    blocks_high: U32,
    _counts_to_overhead: [u8; 248],
    pub backup_groups: [U32; 2],
    _encryption_to_project_quota: [u8; 28],
    checksum_seed: U32,
    _rest: [u8; 392],
    checksum: U32,
}

const _: () = assert!(size_of::<Superblock>() == 1024);

/// A superblock that has been checked. Sizes are in bytes.
pub struct Layout {
    pub stored: Superblock,
    pub block: u64,
    pub cluster: u64,
    pub blocks: u64,
    pub groups: u64,
    pub inode_size: u64,
    pub descriptor_size: u64,
    /// With `metadata_csum`, what each checksum starts from.
    pub seed: Option<u32>,
}

fn check_features(incompatible: u32) -> Result<()> {
    match (incompatible & !incompat::KNOWN, incompat::REFUSED.iter().find(|(bit, _)| incompatible & bit != 0)) {
        (0, _) => Ok(()),
        (_, Some((_, name))) => Err(unsupported(format_args!("the ext feature {name}"))),
        (unknown, None) => Err(unsupported(format_args!("the incompatible ext feature {unknown:#x}"))),
    }
}

impl Layout {
    pub fn read(cache: &mut PageCache<impl Disk>) -> Result<Self> {
        let mut at = |offset| cache.get(offset).and_then(Self::of);
        let layout = match at(OFFSET) {
            Err(error) if is_local(&error) => {
                let layout = BACKUPS.into_iter().find_map(|offset| at(offset).ok()).ok_or_else(|| error.clone())?;
                log::warn!("{error}; a backup of the superblock is used, so a journal that is pending is not replayed");
                layout
            }
            layout => layout?,
        };
        check_features(layout.stored.incompat.get()).map(|()| layout)
    }

    fn of(stored: Superblock) -> Result<Self> {
        let require =
            |holds: bool, what| if holds { Ok(()) } else { Err(damaged(format!("its superblock has {what}"))) };
        let (incompatible, read_only) = (stored.incompat.get(), stored.ro_compat.get());
        let has_checksums = read_only & ro_compat::METADATA_CSUM != 0;
        require(stored.magic == MAGIC, "no magic number")?;
        require(!has_checksums || stored.checksum == checksum(!0, &[&stored.as_bytes()[..1020]]), "a wrong checksum")?;
        let log_cluster =
            if read_only & ro_compat::BIGALLOC != 0 { stored.log_cluster_size } else { stored.log_block_size };
        require(stored.log_block_size <= 6 && log_cluster <= 20, "an impossible block size")?;
        let (block, is_wide) = (1024 << stored.log_block_size.get(), incompatible & incompat::WIDE != 0);
        let blocks = u64::from(stored.blocks_low) | if is_wide { u64::from(stored.blocks_high) << 32 } else { 0 };
        let first = u64::from(stored.first_data_block);
        require(first < blocks && blocks < i64::MAX as u64 / block, "an impossible size")?;
        require(stored.blocks_per_group >= 8 && stored.inodes_per_group > 0, "empty groups")?;
        let inode_size = if stored.revision == 0 { 128 } else { u64::from(stored.inode_size) };
        require(inode_size.is_power_of_two() && (128..=block).contains(&inode_size), "an impossible size of inode")?;
        let descriptor_size = if is_wide { u64::from(stored.descriptor_size) } else { 32 };
        require(descriptor_size.is_power_of_two() && (32..=1024).contains(&descriptor_size), "impossible descriptors")?;
        let seed = if incompatible & incompat::CSUM_SEED != 0 {
            stored.checksum_seed.get()
        } else {
            checksum(!0, &[&stored.uuid])
        };
        Ok(Self {
            block,
            cluster: 1024 << log_cluster.get(),
            blocks,
            groups: (blocks - first).div_ceil(stored.blocks_per_group.into()),
            inode_size,
            descriptor_size,
            seed: has_checksums.then_some(seed),
            stored,
        })
    }

    /// Where a block starts. Nothing but the superblock lies in block 0.
    pub fn offset(&self, block: u64) -> Result<u64> {
        match block {
            1.. if block < self.blocks => Ok(block * self.block),
            _ => Err(damaged(format!("block {block} is outside the volume"))),
        }
    }

    pub fn needs_recovery(&self) -> bool {
        self.stored.incompat.get() & incompat::RECOVER != 0
    }

    pub fn is_clean(&self) -> bool {
        self.stored.state.get() & (CLEAN | ERRORS) == CLEAN
    }

    pub fn name(&self) -> &'static str {
        let Superblock { compat, incompat, ro_compat, .. } = &self.stored;
        match compat.get() & compat::HAS_JOURNAL {
            _ if incompat.get() & !incompat::OLD != 0 || ro_compat.get() & !ro_compat::OLD != 0 => "ext4",
            0 => "ext2",
            _ => "ext3",
        }
    }

    pub fn label(&self) -> String {
        String::from_utf8_lossy(self.stored.label.split(|byte| *byte == 0).next().unwrap_or_default()).into_owned()
    }

    pub fn serial(&self) -> u32 {
        let [a, b, c, d, ..] = self.stored.uuid;
        u32::from_be_bytes([a, b, c, d])
    }
}
