//! Small reads of file data that lie close together, joined so that they cost one command.

use std::ops::Range;

use usbstack_storage::{Data, ErrorKind, Extent, FileRange, MAX_HINTS, Place, Result};

/// The most that a merged read or write moves: one command, at SuperSpeed.
pub const MERGED_BYTES: u32 = 1 << 20;
/// Merging costs a copy, which for this much is dearer than a command.
pub const LARGEST_MERGED: u32 = 128 << 10;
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
    /// The one to make now, and then its hints.
    pub reads: Vec<Extent>,
    /// What the first read holds.
    places: Vec<Place>,
    extents_in_last: usize,
    last_may_grow: bool,
    is_full: bool,
    max_gap: u64,
    failed: Range<u64>,
}

/// The bytes of the disk that an extent covers.
pub fn range_of(extent: Extent) -> Range<u64> {
    extent.offset..extent.offset + u64::from(extent.length)
}

/// Whether they have a byte in common.
pub fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start.max(other.start) < one.end.min(other.end)
}

/// What is left of `range` once its first extent has been read.
fn after(range: FileRange, extent: Extent) -> FileRange {
    FileRange { offset: range.offset + u64::from(extent.length), length: range.length - extent.length, ..range }
}

impl Batch {
    /// An empty plan.
    pub fn plan(&self, command_cost: u32) -> Plan {
        let (reads, max_gap, failed) = (Vec::with_capacity(MAX_READS), command_cost.into(), self.failed.clone());
        Plan { reads, places: Vec::new(), extents_in_last: 0, last_may_grow: false, is_full: false, max_gap, failed }
    }

    /// Holds the bytes that were read at `offset`, for [`recall`](Self::recall).
    pub fn keep(&mut self, offset: u64, data: Data) {
        self.held = Some((offset, data));
    }

    /// A fault in a merged read may be in bytes that nobody wants, so it is no error: later plans read the extents
    /// there one by one.
    pub fn unless_faulty<T>(&mut self, merged: Extent, read: Result<T>, is_empty: fn(&T) -> bool) -> Result<Option<T>> {
        use ErrorKind::*;
        match read {
            Ok(data) if !is_empty(&data) => return Ok(Some(data)),
            Err(error) if !matches!(error.kind, Device | Protocol | Stall | Timeout) => return Err(error),
            _ => self.failed = range_of(merged),
        }
        Ok(None)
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
    /// Adds `range`, which starts at the extent `first`, and then as many hints as fit.
    /// `locate` says where the start of a range lies, or `None` if there is nothing to read for it.
    pub fn fill(
        &mut self,
        (range, first): (FileRange, Extent),
        next: &[FileRange],
        mut locate: impl FnMut(FileRange) -> Result<Option<Extent>>,
    ) -> Result<()> {
        self.add(range, first);
        for mut range in [after(range, first)].into_iter().chain(next.iter().take(MAX_HINTS).copied()) {
            while range.length > 0 && !self.is_full {
                match locate(range) {
                    Ok(Some(extent)) => {
                        self.add(range, extent);
                        range = after(range, extent);
                    }
                    // These would not come again. The others will, if the range is ever read.
                    Err(error) if matches!(error.kind, ErrorKind::Interrupted | ErrorKind::Disconnected) => {
                        return Err(error);
                    }
                    _ => break,
                }
            }
        }
        Ok(())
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
    fn add(&mut self, wanted: FileRange, extent: Extent) {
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
