//! FAT12, FAT16 and FAT32, with long names. Field names are those of Microsoft's specification.
//!
//! This crate has the structures. What FAT shares with exFAT, the order of writes included, is `usbstack-clusterfs`.

mod boot;
mod code_page;
mod format;
mod free_space;
mod mkfs;
mod repair;
mod set;
mod short_name;

use code_page::CodePage;
use usbstack_clusterfs::ClusterFs;
use usbstack_storage::{Block, FormatOptions, OpenOptions, Result, Selector, Volume};

/// FAT volumes on the disks of a [`Block`].
pub struct Fat<B>(pub B);

impl<B> Fat<B> {
    /// Reads short names and labels in this OEM code page, such as "932", in place of 437.
    /// If there is no such code page, opening a volume fails and lists those that there are.
    pub fn with_code_page(self, code_page: Option<&str>) -> FatWithCodePage<B> {
        FatWithCodePage { fat: self, code_page: code_page.map_or_else(|| Ok(CodePage::default()), CodePage::parse) }
    }
}

impl<B: Block> Volume for Fat<B> {
    type FileSystem = ClusterFs<B::Disk, format::FatFormat>;

    fn open(&self, selector: Selector, options: OpenOptions) -> Result<Self::FileSystem> {
        usbstack_clusterfs::open(&self.0, selector, options)
    }

    fn format(&self, selector: Selector, options: &FormatOptions) -> Result<()> {
        usbstack_clusterfs::format(&self.0, selector, options, mkfs::NAMES, mkfs::Plan::new, mkfs::Plan::write)
    }
}

/// What [`Fat::with_code_page`] gives.
pub struct FatWithCodePage<B> {
    fat: Fat<B>,
    code_page: Result<CodePage>,
}

impl<B: Block> Volume for FatWithCodePage<B> {
    type FileSystem = ClusterFs<B::Disk, format::FatFormat>;

    fn open(&self, selector: Selector, options: OpenOptions) -> Result<Self::FileSystem> {
        let code_page = self.code_page.clone()?;
        let configure = |format: &mut format::FatFormat| format.code_page = code_page;
        usbstack_clusterfs::open_with(&self.fat.0, selector, options, configure)
    }

    fn format(&self, selector: Selector, options: &FormatOptions) -> Result<()> {
        self.fat.format(selector, options)
    }
}
