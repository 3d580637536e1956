//! Small reads of file data that lie close together, joined so that they cost one command.

use std::ops::Range;

use usbstack_storage::{Data, Extent, FileRange, MAX_HINTS, Place};

use super::{LARGEST_MERGED, MERGED_BYTES, overlap};

/// Half of the hints that are looked at, so that the next batch is known whole while this one is read.
const MAX_MERGED: usize = MAX_HINTS / 2;
/// The read at hand, and as many as a transport keeps in flight.
const MAX_READS: usize = 5;

/// The last merged read.
#[derive(Default)]
pub struct Batch {
    held: Option<(u64, Data)>,
    /// The last one that failed. What lies there is read alone.
    failed: Range<u64>,
}

/// The reads that cover some extents, in order.
pub struct Plan {
    pub reads: Vec<Extent>,
    /// What the first read holds.
    places: Vec<Place>,
    extents_in_last: usize,
    last_may_grow: bool,
    is_full: bool,
    max_gap: u64,
    failed: Range<u64>,
}

pub fn range_of(extent: Extent) -> Range<u64> {
    extent.offset..extent.offset + u64::from(extent.length)
}

impl Batch {
    /// An empty plan.
    pub fn plan(&self, command_cost: u32) -> Plan {
        let (reads, max_gap, failed) = (Vec::with_capacity(MAX_READS), command_cost.into(), self.failed.clone());
        Plan { reads, places: Vec::new(), extents_in_last: 0, last_may_grow: false, is_full: false, max_gap, failed }
    }

    pub fn keep(&mut self, offset: u64, data: Data) {
        self.held = Some((offset, data));
    }

    pub fn note_failure(&mut self, read: Extent) {
        self.failed = range_of(read);
    }

    /// As much of the extent's beginning as it has.
    pub fn recall(&self, Extent { offset, length }: Extent) -> Option<&[u8]> {
        let (start, data) = self.held.as_ref()?;
        let skip = usize::try_from(offset.checked_sub(*start)?).ok().filter(|skip| *skip < data.len())?;
        Some(&data[skip..skip + (data.len() - skip).min(length as usize)])
    }

    /// Drops the bytes if any lie in `range`.
    pub fn forget(&mut self, range: &Range<u64>) {
        self.held.take_if(|(start, data)| overlap(&(*start..*start + data.len() as u64), range));
    }
}

impl Plan {
    pub fn is_full(&self) -> bool {
        self.is_full
    }

    /// Whether the first read has more than the first extent.
    pub fn merges(&self) -> bool {
        self.places.len() > 1
    }

    /// What lies in the first `length` bytes of the first read.
    pub fn into_places(mut self, length: u32) -> Vec<Place> {
        self.places.retain_mut(|place| {
            place.length = place.length.min(length.saturating_sub(place.skip));
            place.length > 0
        });
        self.places
    }

    /// Adds the extent at which `wanted` starts.
    pub fn add(&mut self, wanted: FileRange, extent: Extent) {
        let range = range_of(extent);
        let may_merge = self.max_gap > 0 && extent.length < LARGEST_MERGED && !overlap(&self.failed, &range);
        let reads = self.reads.len();
        match self.reads.last_mut() {
            Some(last)
                if may_merge
                    && self.last_may_grow
                    && range.start.checked_sub(range_of(*last).end).is_some_and(|gap| gap <= self.max_gap)
                    && range.end - last.offset <= MERGED_BYTES.into() =>
            {
                last.length = (range.end - last.offset) as u32;
                self.extents_in_last += 1;
            }
            _ if reads == MAX_READS => self.is_full = true,
            _ => {
                self.reads.push(extent);
                self.extents_in_last = 1;
            }
        }
        if let (true, [first]) = (may_merge, &self.reads[..]) {
            let skip = (extent.offset - first.offset) as u32;
            self.places.push(Place { file: wanted.file, offset: wanted.offset, skip, length: extent.length });
        }
        self.last_may_grow = may_merge && self.extents_in_last < MAX_MERGED && !self.is_full;
    }
}
