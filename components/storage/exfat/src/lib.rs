//! The exFAT file system. Section numbers are those of Microsoft's specification.
//!
//! This crate has the structures. What exFAT shares with FAT, the order of writes included, is `usbstack-clusterfs`.

mod bitmap;
mod boot;
mod entries;
mod format;
mod mkfs;
mod repair;
mod set;
mod up_case;

use usbstack_clusterfs::ClusterFs;
use usbstack_storage::{Block, FormatOptions, OpenOptions, Result, Selector, Volume};

/// exFAT volumes on the disks of a [`Block`].
pub struct Exfat<B>(pub B);

impl<B: Block> Volume for Exfat<B> {
    type FileSystem = ClusterFs<B::Disk, format::ExfatFormat>;

    fn open(&self, selector: Selector, options: OpenOptions) -> Result<Self::FileSystem> {
        usbstack_clusterfs::open(&self.0, selector, options)
    }

    fn format(&self, selector: Selector, options: &FormatOptions) -> Result<()> {
        usbstack_clusterfs::format(&self.0, selector, options, &["exfat"], mkfs::Plan::new, mkfs::Plan::write)
    }
}

/// The checksum of the boot region (section 3.4) and of the up-case table (section 7.2.2).
fn checksum32(bytes: impl IntoIterator<Item = u8>) -> u32 {
    bytes.into_iter().fold(0, |sum, byte| sum.rotate_right(1).wrapping_add(byte.into()))
}
