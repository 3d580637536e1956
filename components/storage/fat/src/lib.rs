//! FAT12, FAT16 and FAT32, with long names. Field names are those of Microsoft's specification.
//!
//! This crate has the structures. What FAT shares with exFAT, the order of writes included, is `usbstack-clusterfs`.

mod boot;
mod format;
mod mkfs;
mod repair;
mod set;
mod short_name;

use usbstack_clusterfs::ClusterFs;
use usbstack_storage::{Block, FormatOptions, OpenOptions, Result, Selector, Volume};

/// FAT volumes on the disks of a [`Block`].
pub struct Fat<B>(pub B);

impl<B: Block> Volume for Fat<B> {
    type FileSystem = ClusterFs<B::Disk, format::FatFormat>;

    fn open(&self, selector: Selector, options: OpenOptions) -> Result<Self::FileSystem> {
        usbstack_clusterfs::open(&self.0, selector, options)
    }

    fn format(&self, selector: Selector, options: &FormatOptions) -> Result<()> {
        usbstack_clusterfs::format(&self.0, selector, options, mkfs::NAMES, mkfs::Plan::new, mkfs::Plan::write)
    }
}
