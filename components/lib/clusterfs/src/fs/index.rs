//! Indexes of the folders in use, so that finding a name or room for one does not read the folder again.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use usbstack_storage::{Disk, Error, ErrorKind, Result};

use super::ClusterFs;
use super::lookup::{hash, names};
use super::node::{Folder, Node, SLOT_SIZE};
use super::scan::{Found, Slots};
use crate::gaps::Gaps;
use crate::{Format, UpCase};

/// Names in all indexes but the largest, past which the next folder to be indexed replaces them: about 8 MiB.
const MAX_NAMES: usize = 512 << 10;
/// The largest indexes take longest to build, so they stay: one for where a copy reads, and one for where it writes.
const LARGEST_KEPT: usize = 2;
/// What an index costs before its names, counted in names.
const INDEX_OVERHEAD: usize = 64;

#[derive(Default)]
pub struct Index {
    /// The hash of each name and alias, with the first slot of its set.
    names: BTreeSet<(u32, u32)>,
    pub free: Gaps,
    /// The slot that ends the folder's entries.
    pub end: u32,
    /// Its keys in [`Indexes::pieces`].
    pieces: Vec<u64>,
    /// Why part of the folder could not be read.
    fault: Option<Error>,
}

impl Index {
    /// The first slots of the sets that may have a name with this hash, and why there may be others.
    pub fn candidates(&self, hash: u32) -> (Vec<u32>, Option<Error>) {
        (self.names.range((hash, 0)..=(hash, u32::MAX)).map(|&(_, slot)| slot).collect(), self.fault.clone())
    }
}

/// Adjacent slots of a folder.
struct Piece {
    folder: u32,
    slots: Range<u32>,
}

/// A folder goes by its first cluster, which a rename does not change.
#[derive(Default)]
pub struct Indexes {
    folders: BTreeMap<u32, Index>,
    /// By offset on the disk. An id does not say which folder it is in; this does.
    pieces: BTreeMap<u64, Piece>,
    /// Added since room was last made.
    names: usize,
}

impl Indexes {
    /// The folder and slot that lie at `place`, if that folder is indexed.
    pub fn locate(&self, place: u64) -> Option<(u32, u32)> {
        let (start, piece) = self.pieces.range(..=place).next_back()?;
        let slot = u32::try_from((place - start) / SLOT_SIZE + u64::from(piece.slots.start)).ok()?;
        piece.slots.contains(&slot).then_some((piece.folder, slot))
    }

    fn make_room(&mut self) {
        if self.names > MAX_NAMES {
            let mut by_size: Vec<_> = self.folders.iter().map(|(&folder, index)| (index.names.len(), folder)).collect();
            by_size.sort_unstable();
            by_size.into_iter().rev().skip(LARGEST_KEPT).for_each(|(_, folder)| self.forget(folder));
            self.names = 0;
        }
    }

    pub fn forget(&mut self, folder: u32) {
        for start in self.folders.remove(&folder).into_iter().flat_map(|index| index.pieces) {
            self.pieces.remove(&start);
        }
    }
}

impl<D: Disk, F: Format> ClusterFs<D, F> {
    pub(super) fn up_case(&mut self) -> Result<&UpCase> {
        let table = match self.up_case.take().map_or_else(|| self.format.up_case(&mut self.heap), Ok) {
            // Nearly every volume has the recommended table, and any table finds a name in its own case.
            Err(error) if matches!(error.kind, ErrorKind::Damaged | ErrorKind::Device) => {
                self.summary.damage = Some(error);
                UpCase::recommended()
            }
            table => table?,
        };
        Ok(self.up_case.insert(table))
    }

    pub(super) fn index(&mut self, folder: Folder) -> Result<&mut Index> {
        let key = folder.stream.first;
        if !self.indexes.folders.contains_key(&key) {
            self.indexes.make_room();
            let index = self.build_index(folder)?;
            self.indexes.names += INDEX_OVERHEAD + index.names.len();
            let end = index.end;
            self.indexes.folders.insert(key, index);
            if self.writable {
                self.index_slots(folder, 0, end)?;
            }
        }
        Ok(self.indexes.folders.entry(key).or_default())
    }

    fn build_index(&mut self, folder: Folder) -> Result<Index> {
        let (mut index, mut slots) = (Index::default(), Slots::new(folder.stream, 0));
        loop {
            let slot = slots.index();
            match self.next(folder, &mut slots) {
                Ok(Some(Found::Node(node))) => {
                    let up_case = self.up_case()?;
                    index.names.extend(names(&node.record).map(|name| (hash(up_case, name), slot)));
                }
                Ok(Some(Found::Free)) if self.writable => index.free.add(slot..slot + 1),
                Ok(Some(Found::Bad(error))) if error.kind == ErrorKind::Device => index.fault = Some(error),
                Ok(Some(_)) => {}
                Ok(None) => return Ok(Index { end: slot, ..index }),
                Err(error) if !self.writable && matches!(error.kind, ErrorKind::Damaged | ErrorKind::Device) => {
                    return Ok(Index { fault: Some(error), ..index });
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Notes where an indexed folder's slots lie from `slot` on, and that they are free from `free` on.
    pub(super) fn index_slots(&mut self, folder: Folder, mut slot: u32, free: u32) -> Result<()> {
        let key = folder.stream.first;
        let Some(index) = self.indexes.folders.get_mut(&key) else { return Ok(()) };
        index.free.add(free..folder.slots());
        while slot < folder.slots() {
            let extent = self.heap.extent(folder.stream, u64::from(slot) * SLOT_SIZE)?;
            let end = slot + ((extent.end - extent.start) / SLOT_SIZE) as u32;
            self.indexes.pieces.insert(extent.start, Piece { folder: key, slots: slot..end });
            index.pieces.push(extent.start);
            slot = end;
        }
        Ok(())
    }

    /// Enters a set in its folder's index, or takes it out, if there is an index.
    pub(super) fn set_indexed(&mut self, node: &Node, present: bool) {
        let Some(((key, slot), up_case)) = self.indexes.locate(node.places[0]).zip(self.up_case.as_ref()) else {
            return;
        };
        let Some(index) = self.indexes.folders.get_mut(&key) else { return };
        let slots = slot..slot + node.places.len() as u32;
        let keys = names(&node.record).map(|name| (hash(up_case, name), slot));
        if present {
            index.names.extend(keys);
            index.free.take(slots);
            self.indexes.names += 1;
        } else {
            keys.for_each(|key| _ = index.names.remove(&key));
            index.free.add(slots);
            self.indexes.names = self.indexes.names.saturating_sub(1);
        }
    }
}
