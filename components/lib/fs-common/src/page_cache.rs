//! Reading metadata through a cache, and around blocks that the device cannot read.

use std::collections::BTreeMap;
use std::ops::Range;

use hashlink::LinkedHashMap;
use usbstack_storage::{BLOCK_SIZES, Disk, DiskInfo, Error, ErrorKind, Result};
use zerocopy::{FromBytes, IntoBytes};

use crate::damaged;

/// The unit that is cached. It is the largest block size, so a page is always whole blocks.
pub const PAGE_SIZE: u64 = 4096;
/// 6 MiB.
const MAX_PAGES: usize = 1536;
/// Room for reading, however many pages are pinned. It holds more than one fetch.
const MIN_UNPINNED_PAGES: usize = 512;
const MAX_READ_AHEAD: u64 = 64 << 10;
/// The most that is fetched at once for a caller who wants all of it.
const MAX_FETCH: u64 = 1 << 20;

struct Page {
    /// Without the zeros at its end, as follow a folder's last entry. New memory costs a page fault.
    stored: Vec<u8>,
    /// The disk's last page can be short.
    length: usize,
    pinned: bool,
    /// If it could not be read whole: the offset of each block that it lacks, with its error once that was tried.
    missing: BTreeMap<u64, Option<Error>>,
}

impl Page {
    fn new(bytes: &[u8], missing: BTreeMap<u64, Option<Error>>) -> Self {
        // By words, since Wasm's `memcmp` takes a byte at a time. Every block size is whole lines.
        let is_zero =
            |line: &&[u8; 64]| line.as_chunks().0.iter().fold(0, |all, &word| all | u64::from_ne_bytes(word)) == 0;
        let zeros = bytes.as_rchunks().1.iter().rev().take_while(is_zero).count() * 64;
        Self { stored: bytes[..bytes.len() - zeros].into(), length: bytes.len(), pinned: false, missing }
    }

    fn read(&self, start: usize, buffer: &mut [u8]) {
        let stored = self.stored.get(start..).unwrap_or_default();
        let (known, zeros) = buffer.split_at_mut(stored.len().min(buffer.len()));
        known.copy_from_slice(&stored[..known.len()]);
        if !zeros.is_empty() {
            zeros.fill(0);
        }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        if self.stored.len() < self.length {
            self.stored.reserve_exact(self.length - self.stored.len());
            self.stored.resize(self.length, 0);
        }
        &mut self.stored
    }
}

/// A disk, with the 6 MiB of it that were used last. File data should go past it, through [`disk`](Self::disk).
///
/// A bad block fails only the reads that want its bytes. While its page is cached, it is tried only once.
pub struct PageCache<D> {
    disk: D,
    info: DiskInfo,
    /// By number, least recently used first.
    pages: LinkedHashMap<u64, Page>,
    pinned: usize,
    /// The last read-ahead that met a bad block. Its pages are fetched one at a time.
    failed_read_ahead: Range<u64>,
    mirrored: Range<u64>,
    mirrors: Vec<u64>,
    /// What a read-ahead fills. A new one each time would leave holes among the pages, a fifth of their memory.
    buffer: Vec<u8>,
}

pub(crate) fn check_block_size(info: &DiskInfo) -> Result<()> {
    let size = u64::from(info.block_size);
    if BLOCK_SIZES.contains(&info.block_size) && info.size.is_multiple_of(size) {
        return Ok(());
    }
    Err(ErrorKind::Unsupported.because(format!("a disk of {} bytes in {size}-byte blocks", info.size)))
}

impl<D: Disk> PageCache<D> {
    /// Refuses a disk whose sizes break the `block` interface's rules.
    pub fn new(disk: D) -> Result<Self> {
        let info = disk.info();
        check_block_size(&info)?;
        let (pages, pinned, failed_read_ahead, mirrored, mirrors, buffer) = Default::default();
        Ok(Self { disk, info, pages, pinned, failed_read_ahead, mirrored, mirrors, buffer })
    }

    /// What the disk said of itself when it was opened.
    pub fn info(&self) -> &DiskInfo {
        &self.info
    }

    /// The disk itself. The cache does not see what is written to it.
    pub fn disk(&mut self) -> &mut D {
        &mut self.disk
    }

    /// Gives the disk back.
    pub fn into_disk(self) -> D {
        self.disk
    }

    /// Says that `range` has a copy at each of these distances after it, as FAT's table does.
    /// From now on a copy stands in for a block of the range that cannot be read.
    pub fn set_mirrors(&mut self, range: Range<u64>, distances: Vec<u64>) {
        (self.mirrored, self.mirrors) = (range, distances);
    }

    /// The end of a range, or `Damaged` if it is not all on the disk.
    pub fn check(&self, offset: u64, length: usize) -> Result<u64> {
        let end = offset.checked_add(length as u64).filter(|&end| end <= self.info.size);
        end.ok_or_else(|| damaged(format!("byte {offset} is past the end of the disk")))
    }

    /// Fills `buffer`. What is not cached is fetched together with what follows it, up to byte `ahead` of the disk
    /// and at most 64 KiB.
    pub fn read(&mut self, mut offset: u64, mut buffer: &mut [u8], ahead: u64) -> Result<()> {
        let end = self.check(offset, buffer.len())?;
        while !buffer.is_empty() {
            let length = buffer.len().min((PAGE_SIZE - offset % PAGE_SIZE) as usize);
            let ahead = ahead.min((offset - offset % PAGE_SIZE).saturating_add(MAX_READ_AHEAD)).max(end);
            self.page_with(offset, length, ahead)?.read((offset % PAGE_SIZE) as usize, &mut buffer[..length]);
            buffer = &mut buffer[length..];
            offset += length as u64;
        }
        Ok(())
    }

    /// Reads an on-disk structure.
    pub fn get<T: FromBytes + IntoBytes>(&mut self, offset: u64) -> Result<T> {
        let mut value = T::new_zeroed();
        self.read(offset, value.as_mut_bytes(), 0)?;
        Ok(value)
    }

    /// Reads bytes that may not exist: `None` if the disk is too small to have them.
    pub fn peek(&mut self, offset: u64, length: usize) -> Result<Option<Vec<u8>>> {
        if self.check(offset, length).is_err() {
            return Ok(None);
        }
        let mut bytes = vec![0; length];
        self.read(offset, &mut bytes, 0)?;
        Ok(Some(bytes))
    }

    /// Cached bytes, which must lie on the disk and in one page. A miss fetches up to byte `ahead`.
    /// A change to them lasts only while the page is [pinned](Self::set_pinned), and the caller writes it out.
    pub fn bytes_mut(&mut self, offset: u64, length: usize, ahead: u64) -> Result<&mut [u8]> {
        Ok(&mut self.page_with(offset, length, ahead)?.bytes_mut()[(offset % PAGE_SIZE) as usize..][..length])
    }

    fn page_with(&mut self, offset: u64, length: usize, ahead: u64) -> Result<&mut Page> {
        let number = offset / PAGE_SIZE;
        if !self.pages.get(&number).is_some_and(|page| page.missing.is_empty()) {
            if !self.pages.contains_key(&number) {
                self.fetch(number, ahead)?;
            }
            self.fetch_missing(offset..offset + length as u64)?;
        }
        Ok(self.pages.to_back(&number).expect("it was just fetched"))
    }

    /// A page's bytes, if it is cached. Blocks that could not be read are zeros.
    pub fn page(&mut self, number: u64) -> Option<&[u8]> {
        self.pages.get_mut(&number).map(|page| &*page.bytes_mut())
    }

    /// Keeps a cached page from being evicted, or lets it go again.
    pub fn set_pinned(&mut self, number: u64, pinned: bool) {
        if let Some(page) = self.pages.get_mut(&number) {
            self.pinned = self.pinned + usize::from(pinned) - usize::from(page.pinned);
            page.pinned = pinned;
        }
    }

    /// Brings the cache up to date with whole blocks that the caller zeroes on the disk.
    pub fn note_zeroed(&mut self, range: Range<u64>) {
        let first = range.start / PAGE_SIZE;
        for number in first..range.end.div_ceil(PAGE_SIZE) {
            let Some(page) = self.pages.get_mut(&number) else { continue };
            let start = range.start.saturating_sub(number * PAGE_SIZE) as usize;
            let end = (range.end - number * PAGE_SIZE).min(page.stored.len() as u64) as usize;
            page.stored[start.min(end)..end].fill(0);
            page.missing.retain(|block, _| !range.contains(block));
        }
        // The first page is about to be used, and need not be read back.
        let covers_first = range.start.is_multiple_of(PAGE_SIZE) && range.end - range.start >= PAGE_SIZE;
        if covers_first && !self.pages.contains_key(&first) {
            self.insert(first, &[0; PAGE_SIZE as usize], BTreeMap::new());
        }
    }

    fn fetch(&mut self, first: u64, ahead: u64) -> Result<()> {
        let start = first * PAGE_SIZE;
        let ahead = if self.failed_read_ahead.contains(&start) { 0 } else { ahead };
        let limit = ahead.clamp(start + 1, start.saturating_add(MAX_FETCH)).div_ceil(PAGE_SIZE);
        let past = (first + 1..limit).find(|number| self.pages.contains_key(number)).unwrap_or(limit);
        let range = start..past.saturating_mul(PAGE_SIZE).min(self.info.size);
        let (mut bytes, mut missing) = (std::mem::take(&mut self.buffer), BTreeMap::new());
        bytes.clear();
        bytes.resize((range.end - start) as usize, 0);
        match self.disk.read_exact(start, &mut bytes) {
            // A bad block that is only nearby must cost nothing.
            Err(error) if error.kind == ErrorKind::Device && past > first + 1 => {
                self.failed_read_ahead = range;
                return self.fetch(first, 0);
            }
            Err(error) if error.kind == ErrorKind::Device => {
                missing.extend(range.step_by(self.info.block_size as usize).map(|block| (block, None)));
            }
            result => result?,
        }
        for (number, bytes) in (first..).zip(bytes.chunks(PAGE_SIZE as usize)) {
            self.insert(number, bytes, missing.clone());
        }
        if bytes.len() as u64 <= MAX_READ_AHEAD {
            self.buffer = bytes;
        }
        Ok(())
    }

    fn insert(&mut self, number: u64, bytes: &[u8], missing: BTreeMap<u64, Option<Error>>) {
        while self.pages.len() >= MAX_PAGES.max(self.pinned + MIN_UNPINNED_PAGES) {
            if let Some((oldest, page)) = self.pages.pop_front().filter(|(_, page)| page.pinned) {
                self.pages.insert(oldest, page);
            }
        }
        self.pages.insert(number, Page::new(bytes, missing));
    }

    /// Reads those blocks of `wanted` that its page lacks. A failure takes a drive long, so each is tried once.
    fn fetch_missing(&mut self, wanted: Range<u64>) -> Result<()> {
        let (number, size) = (wanted.start / PAGE_SIZE, self.info.block_size as usize);
        for block in (wanted.start - wanted.start % size as u64..wanted.end).step_by(size) {
            let result = match self.pages[&number].missing.get(&block) {
                None => continue,
                Some(Some(error)) => return Err(error.clone()),
                Some(None) => self.read_block(block),
            };
            let page = self.pages.get_mut(&number).expect("it is cached");
            if let Err(error) = &result
                && error.kind == ErrorKind::Device
            {
                page.missing.insert(block, Some(error.clone()));
            }
            page.bytes_mut()[(block % PAGE_SIZE) as usize..][..size].copy_from_slice(&result?);
            page.missing.remove(&block);
        }
        Ok(())
    }

    /// Reads a block, or else a copy of it.
    fn read_block(&mut self, offset: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.info.block_size as usize];
        let end = offset + bytes.len() as u64;
        let fault = match self.disk.read_exact(offset, &mut bytes) {
            Err(error) if error.kind == ErrorKind::Device => error,
            result => return result.map(|()| bytes),
        };
        let is_mirrored = self.mirrored.start <= offset && end <= self.mirrored.end;
        for distance in self.mirrors.iter().filter(|&&distance| is_mirrored && distance <= self.info.size - end) {
            match self.disk.read_exact(offset + distance, &mut bytes) {
                Err(error) if error.kind == ErrorKind::Device => {}
                result => return result.map(|()| bytes),
            }
        }
        Err(fault)
    }
}
