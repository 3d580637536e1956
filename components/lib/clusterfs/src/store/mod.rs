//! Metadata. Changes wait in the cache until they are written out, a phase at a time. File data goes past it.

mod gather;
mod medium;
mod rejected;
mod write_back;
mod zeros;

pub(crate) use medium::{MAX_BAD_BLOCKS, Medium, OnBadBlock};
use usbstack_fs_common::PageCache;
use usbstack_fs_common::merge::{LARGEST_MERGED, MERGED_BYTES, overlap};
use usbstack_storage::{Disk, DiskInfo, Result};
pub use write_back::Phase;
use zerocopy::{FromBytes, IntoBytes};
pub(crate) use zeros::{ZEROS_PER_WRITE, zero_writes};
pub use zeros::{write_padded, write_zeros};

use crate::Geometry;

/// The smallest block: what a power cut leaves either old or new.
pub const SECTOR: u64 = 512;

pub struct Store<D> {
    /// A read that fails here does not stop the change under way, as one through the store does.
    pub(crate) cache: PageCache<Medium<D>>,
    pub info: DiskInfo,
    pending: write_back::Pending,
    rescuing: bool,
}

impl<D: Disk> Store<D> {
    pub fn new(disk: D) -> Result<Self> {
        let cache = PageCache::new(Medium::new(disk))?;
        Ok(Self { info: cache.info().clone(), cache, pending: Default::default(), rescuing: false })
    }

    pub(crate) fn medium(&mut self) -> &mut Medium<D> {
        self.cache.disk()
    }

    /// Fills `buffer`. What is not cached is fetched together with what follows it, up to byte `ahead`.
    pub fn read(&mut self, offset: u64, buffer: &mut [u8], ahead: u64) -> Result<()> {
        self.cache.read(offset, buffer, ahead).inspect_err(|error| self.medium().abandon_change(error))
    }

    pub fn get<T: FromBytes + IntoBytes>(&mut self, offset: u64) -> Result<T> {
        self.cache.get(offset).inspect_err(|error| self.medium().abandon_change(error))
    }

    /// `None` if the disk is too small to have these bytes.
    pub fn peek(&mut self, offset: u64, length: usize) -> Result<Option<Vec<u8>>> {
        self.cache.peek(offset, length).inspect_err(|error| self.medium().abandon_change(error))
    }

    /// The end of a range that lies on the disk.
    pub(crate) fn check(&self, offset: u64, length: usize) -> Result<u64> {
        self.cache.check(offset, length)
    }

    /// From now on a copy of the table stands in for its bad blocks. Nothing may be written.
    pub(crate) fn start_rescue(&mut self, geometry: &Geometry) {
        let (start, table) = (geometry.table.offset, geometry.table);
        let size = table.width.table_size(table.clusters).next_multiple_of(geometry.sector_size.into());
        self.cache.set_mirrors(start..start + size, geometry.mirrors.clone());
        self.rescuing = true;
    }

    pub(crate) fn is_rescuing(&self) -> bool {
        self.rescuing
    }
}
