//! The metadata cache. Changes wait here until they are written out, a phase at a time. File data goes past it.

mod bad_blocks;
mod medium;
mod write_back;

use std::collections::BTreeMap;
use std::ops::Range;

pub(crate) use medium::{Medium, ZEROS_PER_WRITE, zero_writes};
pub use medium::{write_padded, write_zeros};
use usbstack_storage::{BLOCK_SIZES, Disk, DiskInfo, Error, ErrorKind, Result};
pub use write_back::Phase;
use zerocopy::{FromBytes, IntoBytes};

use crate::damaged;

/// The largest block, so that a page is always whole blocks.
const PAGE: u64 = 4096;
/// The smallest block: what a power cut leaves either old or new.
pub const SECTOR: u64 = 512;
/// 6 MiB.
const MAX_PAGES: usize = 1536;
const MAX_READ_AHEAD: u64 = 64 << 10;

struct Page {
    bytes: Box<[u8]>,
    last_used: u64,
    /// If it could not be read whole: the offset of each block that it lacks, with its error once that was tried.
    missing: BTreeMap<u64, Option<Error>>,
}

pub struct Store<D> {
    pub(crate) medium: Medium<D>,
    pub info: DiskInfo,
    pages: BTreeMap<u64, Page>,
    clock: u64,
    pending: write_back::Pending,
    /// The last read-ahead that met a bad block. Its pages are fetched one at a time.
    suspect: Range<u64>,
    /// Only for a volume that is not written.
    rescue: Option<bad_blocks::Rescue>,
}

pub(crate) fn check_block_size(info: &DiskInfo) -> Result<()> {
    let size = u64::from(info.block_size);
    if BLOCK_SIZES.contains(&info.block_size) && info.size.is_multiple_of(size) {
        return Ok(());
    }
    Err(ErrorKind::Unsupported.because(format!("a disk of {} bytes in {size}-byte blocks", info.size)))
}

impl<D: Disk> Store<D> {
    pub fn new(disk: D) -> Result<Self> {
        let info = disk.info();
        check_block_size(&info)?;
        Ok(Self {
            medium: Medium::new(disk),
            info,
            pages: BTreeMap::new(),
            clock: 0,
            pending: Default::default(),
            suspect: 0..0,
            rescue: None,
        })
    }

    /// Fills `buffer`. What is not cached is fetched together with what follows it, up to byte `ahead`.
    pub fn read(&mut self, mut offset: u64, mut buffer: &mut [u8], ahead: u64) -> Result<()> {
        let end = self.check(offset, buffer.len())?;
        while !buffer.is_empty() {
            let length = buffer.len().min((PAGE - offset % PAGE) as usize);
            buffer[..length].copy_from_slice(self.cached(offset, length, ahead.max(end))?);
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

    /// Bytes of one page.
    fn cached(&mut self, offset: u64, length: usize, ahead: u64) -> Result<&mut [u8]> {
        let number = offset / PAGE;
        if !self.pages.get(&number).is_some_and(|page| page.missing.is_empty()) {
            let loaded = self.load(offset..offset + length as u64, ahead);
            self.medium.needed(loaded)?;
        }
        self.clock += 1;
        let page = self.pages.get_mut(&number).expect("just loaded");
        page.last_used = self.clock;
        Ok(&mut page.bytes[(offset % PAGE) as usize..][..length])
    }

    fn load(&mut self, wanted: Range<u64>, ahead: u64) -> Result<()> {
        self.medium.settle(wanted.start)?;
        if !self.pages.contains_key(&(wanted.start / PAGE)) {
            self.fetch(wanted.start / PAGE, ahead)?;
        }
        self.fetch_missing(wanted)
    }

    fn fetch(&mut self, first: u64, ahead: u64) -> Result<()> {
        let start = first * PAGE;
        let ahead = if self.suspect.contains(&start) { 0 } else { ahead };
        self.make_room();
        let next_cached = self.pages.range(first..).next().map_or(u64::MAX, |(number, _)| number * PAGE);
        let end = ahead.clamp(start + 1, start + MAX_READ_AHEAD).next_multiple_of(PAGE).min(next_cached);
        let range = start..end.min(self.info.size);
        let (mut bytes, mut missing) = (vec![0; (range.end - start) as usize], BTreeMap::new());
        match self.medium.attempt(|disk| disk.read_exact(start, &mut bytes)) {
            // A bad block that is only nearby must cost nothing.
            Err(error) if error.kind == ErrorKind::Device && end > start + PAGE => {
                self.suspect = range;
                return self.fetch(first, 0);
            }
            Err(error) if error.kind == ErrorKind::Device => {
                missing.extend(range.step_by(self.info.block_size as usize).map(|block| (block, None)));
            }
            result => result?,
        }
        for (number, bytes) in (first..).zip(bytes.chunks(PAGE as usize)) {
            self.pages.insert(number, Page { bytes: bytes.into(), last_used: self.clock, missing: missing.clone() });
        }
        Ok(())
    }

    /// A full cache drops the older half of its pages, but for those with changes.
    fn make_room(&mut self) {
        if self.pages.len() < MAX_PAGES {
            return;
        }
        let mut ages: Vec<_> = self.pages.values().map(|page| page.last_used).collect();
        let median = *ages.select_nth_unstable(self.pages.len() / 2).1;
        self.pages.retain(|&number, page| page.last_used > median || self.pending.holds(number));
    }
}
