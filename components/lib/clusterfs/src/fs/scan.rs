//! Going through a folder.

use std::ops::Range;

use usbstack_storage::{Disk, Entry, EntryId, Error, ErrorKind, Listing, Result};

use super::ClusterFs;
use super::node::{Folder, Node, SLOT_SIZE, entry};
use crate::{Format, Heap, Item, Record, Slot, Stream, damaged};

/// Slots copied out of the cache at a time.
const BATCH: usize = 16;
/// Most folders are small, so a scan fetches this much at first, and more the further it gets.
const FIRST_FETCH: u64 = 4096;
const SLOTS_PER_LISTING: u32 = 4096;
/// A scan gives up after this many, since each takes a drive long.
const MAX_BAD_BLOCKS: u32 = 64;

/// A position among a folder's slots.
pub struct Slots {
    stream: Stream,
    index: u32,
    /// Copied out of the cache. The first `passed` of them lie before `index`.
    copied: Vec<Slot>,
    passed: usize,
    /// How many have been passed over.
    bad_blocks: u32,
}

impl Slots {
    /// `stream` must have been [`measured`](Heap::measured).
    pub(super) fn new(stream: Stream, index: u32) -> Self {
        Self { stream, index, copied: Vec::new(), passed: 0, bad_blocks: 0 }
    }

    /// Gives each slot of the root folder to `visit`, until that returns false. Damage only ends the folder.
    pub fn visit_root<D: Disk>(heap: &mut Heap<D>, mut visit: impl FnMut(&Slot) -> bool) -> Result<()> {
        let mut slots = Self::new(heap.measured(heap.geometry.root)?, 0);
        loop {
            match slots.peek(heap, 1) {
                Ok([slot]) if visit(slot) => slots.advance(1),
                Err(error) if !matches!(error.kind, ErrorKind::Damaged | ErrorKind::Device) => return Err(error),
                _ => return Ok(()),
            }
        }
    }

    pub(super) fn index(&self) -> u32 {
        self.index
    }

    /// The slots from `index` on that are at hand.
    fn ahead(&self) -> &[Slot] {
        &self.copied[self.passed..]
    }

    /// The next `count` slots, or as many as are left.
    fn peek<D: Disk>(&mut self, heap: &mut Heap<D>, count: usize) -> Result<&[Slot]> {
        if self.ahead().len() < count {
            self.copy_more(heap, count)?;
        }
        Ok(&self.ahead()[..count.min(self.ahead().len())])
    }

    fn copy_more<D: Disk>(&mut self, heap: &mut Heap<D>, count: usize) -> Result<()> {
        self.copied.drain(..std::mem::take(&mut self.passed));
        while self.copied.len() < count {
            let offset = (u64::from(self.index) + self.copied.len() as u64) * SLOT_SIZE;
            if offset + SLOT_SIZE > self.stream.size {
                break;
            }
            // No batch leaves its sector, so a fault after it does not cost the slots before.
            let mut batch = [Slot::default(); BATCH];
            let in_sector = BATCH - (offset / SLOT_SIZE) as usize % BATCH;
            let batch =
                &mut batch[..in_sector.min(((self.stream.size - offset) / SLOT_SIZE).min(BATCH as u64) as usize)];
            heap.read(self.stream, offset, batch.as_flattened_mut(), FIRST_FETCH + 3 * offset)?;
            self.copied.extend_from_slice(batch);
        }
        Ok(())
    }

    /// Goes on after the block that a peek has failed at. False if the fault lies elsewhere, as in the chain.
    fn pass_bad_block<D: Disk>(&mut self, heap: &mut Heap<D>) -> bool {
        let (slot, block) = (self.index + self.ahead().len() as u32, u64::from(heap.store.info.block_size));
        let offset = u64::from(slot) * SLOT_SIZE;
        if self.bad_blocks == MAX_BAD_BLOCKS || offset >= self.stream.size {
            return false;
        }
        let Ok(extent) = heap.extent(self.stream, offset) else { return false };
        let rest_of_block = (block - extent.start % block).min(extent.end - extent.start);
        self.index = slot + (rest_of_block / SLOT_SIZE) as u32;
        self.passed = self.copied.len();
        self.bad_blocks += 1;
        true
    }

    fn advance(&mut self, count: usize) {
        self.passed += count;
        self.index += count as u32;
    }
}

pub enum Found<T = Node> {
    Node(T),
    Free,
    Other,
    Bad(Error),
}

/// A set that a scan has come to.
struct Scanned<'a> {
    folder: Folder,
    index: u32,
    set: &'a [Slot],
    /// From its first slot to the end of the adjacent clusters.
    extent: Range<u64>,
}

impl<D: Disk, F: Format> ClusterFs<D, F> {
    /// What comes next in a folder, or `None` at its end. After an error the rest cannot be reached.
    pub(super) fn next(&mut self, folder: Folder, slots: &mut Slots) -> Result<Option<Found>> {
        self.next_as(folder, slots, Self::node_of)
    }

    fn node_of(&mut self, Scanned { folder, index, set, .. }: Scanned, record: Record) -> Result<Found> {
        let places = self.places(folder, index, set.len())?;
        Ok(self.node(set.into(), places, record).map_or_else(Found::Bad, Found::Node))
    }

    /// A listing needs neither the slots nor their places, so it is spared their copies.
    fn entry_of(
        &mut self,
        Scanned { folder, index, set, extent }: Scanned,
        mut record: Record,
    ) -> Result<Found<Entry>> {
        let id = if self.moved.is_empty() && extent.end - extent.start >= set.len() as u64 * SLOT_SIZE {
            extent.start
        } else {
            let places = self.places(folder, index, set.len())?;
            self.id_of(&places)
        };
        Ok(self.settle_size(id, &mut record).map_or_else(Found::Bad, |()| Found::Node(entry(id, &record))))
    }

    fn next_as<T>(
        &mut self,
        folder: Folder,
        slots: &mut Slots,
        make: impl FnOnce(&mut Self, Scanned, Record) -> Result<Found<T>>,
    ) -> Result<Option<Found<T>>> {
        match self.parse_next(folder, slots, make) {
            Err(error) if error.kind == ErrorKind::Device && !self.writable && slots.pass_bad_block(&mut self.heap) => {
                Ok(Some(Found::Bad(error.context("some of the folder's entries are lost"))))
            }
            found => found,
        }
    }

    fn parse_next<T>(
        &mut self,
        folder: Folder,
        slots: &mut Slots,
        make: impl FnOnce(&mut Self, Scanned, Record) -> Result<Found<T>>,
    ) -> Result<Option<Found<T>>> {
        let [first] = slots.peek(&mut self.heap, 1)? else { return Ok(None) };
        let (span, index) = (F::span(first), slots.index);
        let extent = self.heap.extent(folder.stream, u64::from(index) * SLOT_SIZE)?;
        let (place, set) = (extent.start, slots.peek(&mut self.heap, span)?);
        let (length, found) = match self.format.parse(set, place) {
            Item::End => return Ok(None),
            Item::Free => (1, Found::Free),
            Item::Other => (1, Found::Other),
            Item::Bad(fault) => (1, Found::Bad(damaged(format!("the entry at byte {place} {fault}")))),
            Item::Set(record) => (set.len(), make(self, Scanned { folder, index, set, extent }, record)?),
        };
        slots.advance(length);
        Ok(Some(found))
    }

    /// Visits a folder's entries. One that is damaged is an error.
    pub(super) fn each_child(
        &mut self,
        folder: Folder,
        mut visit: impl FnMut(&mut Self, Node) -> Result<()>,
    ) -> Result<()> {
        let mut slots = Slots::new(folder.stream, 0);
        while let Some(found) = self.next(folder, &mut slots)? {
            match found {
                Found::Node(node) => visit(self, node)?,
                Found::Bad(error) => return Err(error),
                Found::Free | Found::Other => {}
            }
        }
        Ok(())
    }

    pub(super) fn list(&mut self, folder: EntryId, cursor: u64) -> Result<Listing> {
        let folder = self.folder(folder)?;
        let first = cursor.try_into().unwrap_or(u32::MAX);
        let mut slots = Slots::new(folder.stream, first);
        let mut listing = Listing { entries: Vec::new(), skipped: Vec::new(), next: None };
        while slots.index - first < SLOTS_PER_LISTING {
            match self.next_as(folder, &mut slots, Self::entry_of) {
                Ok(Some(Found::Node(entry))) => listing.entries.push(entry),
                Ok(Some(Found::Bad(error))) => listing.skipped.push(error),
                Ok(Some(Found::Free | Found::Other)) => {}
                Ok(None) => return Ok(listing),
                Err(error) if matches!(error.kind, ErrorKind::Damaged | ErrorKind::Device) => {
                    listing.skipped.push(error.context("the rest of the folder is out of reach"));
                    return Ok(listing);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Listing { next: Some(slots.index.into()), ..listing })
    }
}
