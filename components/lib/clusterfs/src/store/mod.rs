//! The metadata cache. Changes wait here until they are written out, a phase at a time. File data goes past it.

mod medium;
mod write_back;

use std::collections::BTreeMap;

pub(crate) use medium::{Medium, ZEROS_PER_WRITE, zero_writes};
pub use medium::{write_padded, write_zeros};
use usbstack_storage::{Disk, DiskInfo, ErrorKind, Result};
pub use write_back::Phase;
use zerocopy::{FromBytes, IntoBytes};

use crate::damaged;

/// The largest block, so that a page is always whole blocks.
const PAGE: u64 = 4096;
/// The smallest block: what a power cut leaves either old or new.
pub(crate) const SECTOR: u64 = 512;
/// 6 MiB.
const MAX_PAGES: usize = 1536;
const MAX_READ_AHEAD: u64 = 64 << 10;

struct Page {
    bytes: Box<[u8]>,
    last_used: u64,
}

pub struct Store<D> {
    pub(crate) medium: Medium<D>,
    pub info: DiskInfo,
    pages: BTreeMap<u64, Page>,
    clock: u64,
    pending: write_back::Pending,
}

pub(crate) fn check_block_size(info: &DiskInfo) -> Result<()> {
    let size = u64::from(info.block_size);
    if size.is_power_of_two() && (SECTOR..=PAGE).contains(&size) && info.size.is_multiple_of(size) {
        return Ok(());
    }
    Err(ErrorKind::Unsupported.because(format!("a disk of {} bytes in {size}-byte blocks", info.size)))
}

impl<D: Disk> Store<D> {
    pub(crate) fn new(disk: D) -> Result<Self> {
        let info = disk.info();
        check_block_size(&info)?;
        Ok(Self { medium: Medium::new(disk), info, pages: BTreeMap::new(), clock: 0, pending: Default::default() })
    }

    /// Fills `buffer`. What is not cached is fetched together with what follows it, up to byte `ahead`.
    pub fn read(&mut self, mut offset: u64, mut buffer: &mut [u8], ahead: u64) -> Result<()> {
        let end = self.check(offset, buffer.len())?;
        while !buffer.is_empty() {
            let bytes = &self.page(offset / PAGE, ahead.max(end))?[(offset % PAGE) as usize..];
            let length = bytes.len().min(buffer.len());
            buffer[..length].copy_from_slice(&bytes[..length]);
            buffer = &mut buffer[length..];
            offset += length as u64;
        }
        Ok(())
    }

    pub fn get<T: FromBytes + IntoBytes>(&mut self, offset: u64) -> Result<T> {
        let mut value = T::new_zeroed();
        self.read(offset, value.as_mut_bytes(), 0)?;
        Ok(value)
    }

    /// `None` if the disk is too small to have these bytes.
    pub fn peek(&mut self, offset: u64, length: usize) -> Result<Option<Vec<u8>>> {
        if self.check(offset, length).is_err() {
            return Ok(None);
        }
        let mut bytes = vec![0; length];
        self.read(offset, &mut bytes, 0)?;
        Ok(Some(bytes))
    }

    /// The end of a range that lies on the disk.
    pub(crate) fn check(&self, offset: u64, length: usize) -> Result<u64> {
        let end = offset.checked_add(length as u64).filter(|&end| end <= self.info.size);
        end.ok_or_else(|| damaged(format!("byte {offset} is past the end of the disk")))
    }

    fn page(&mut self, number: u64, ahead: u64) -> Result<&mut [u8]> {
        if !self.pages.contains_key(&number) {
            self.fetch(number, ahead)?;
        }
        self.clock += 1;
        let page = self.pages.get_mut(&number).expect("just fetched");
        page.last_used = self.clock;
        Ok(&mut page.bytes)
    }

    fn fetch(&mut self, first: u64, ahead: u64) -> Result<()> {
        if self.pages.len() >= MAX_PAGES {
            self.evict();
        }
        let start = first * PAGE;
        let next_cached = self.pages.range(first..).next().map_or(u64::MAX, |(number, _)| number * PAGE);
        let end = ahead.clamp(start + 1, start + MAX_READ_AHEAD).next_multiple_of(PAGE).min(next_cached);
        let mut bytes = vec![0; (end.min(self.info.size) - start) as usize];
        match self.medium.call(|disk| disk.read_exact(start, &mut bytes)) {
            // A bad sector that is only nearby must not cost this page.
            Err(error) if error.kind == ErrorKind::Device && end > start + PAGE => return self.fetch(first, 0),
            result => result?,
        }
        for (number, bytes) in (first..).zip(bytes.chunks(PAGE as usize)) {
            self.pages.insert(number, Page { bytes: bytes.into(), last_used: self.clock });
        }
        Ok(())
    }

    /// Drops the older half of the pages, but for those with changes.
    fn evict(&mut self) {
        let mut ages: Vec<_> = self.pages.values().map(|page| page.last_used).collect();
        let median = *ages.select_nth_unstable(self.pages.len() / 2).1;
        self.pages.retain(|&number, page| page.last_used > median || self.pending.holds(number));
    }
}
