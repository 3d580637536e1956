//! Entries by id.
//!
//! An id is the offset of the set's first slot on the disk, so it needs no table. Its lowest bit is set if
//! the set goes on in a cluster that is not adjacent, which only the allocation table can find.

use usbstack_storage::{Attributes, Disk, Entry, EntryId, EntryKind, Error, ErrorKind, Result, Times};

use super::ClusterFs;
use crate::heap::Link;
use crate::{Format, Item, Phase, Record, SLOT, Slot, Stream, damaged};

/// No slot lies here.
pub const ROOT: EntryId = 2;
const SCATTERED: EntryId = 1;
pub const SLOT_SIZE: u64 = SLOT as u64;

/// A set, and where each of its slots lies. The root has none.
pub struct Node {
    id: EntryId,
    pub set: Vec<Slot>,
    pub places: Vec<u64>,
    pub record: Record,
}

impl Node {
    pub fn id(&self) -> EntryId {
        self.id
    }

    pub fn is_folder(&self) -> bool {
        self.record.kind == EntryKind::Directory
    }

    pub fn entry(&self) -> Entry {
        entry(self.id, &self.record)
    }
}

pub fn entry(id: EntryId, record: &Record) -> Entry {
    let Record { ref name, kind, attributes, times, stream, .. } = *record;
    let size = if kind == EntryKind::Directory { 0 } else { stream.size };
    Entry { id, name: text_of(name), kind, size, attributes, times }
}

/// Most names are ASCII, which needs no decoder. That would take an eighth of a listing's time.
fn text_of(name: &[u16]) -> String {
    let narrowed = name.iter().map(|unit| if *unit < 0x80 { *unit as u8 } else { u8::MAX });
    String::from_utf8(narrowed.collect()).unwrap_or_else(|_| String::from_utf16_lossy(name))
}

/// A folder, with its size known.
#[derive(Clone, Copy)]
pub struct Folder {
    pub id: EntryId,
    pub stream: Stream,
}

impl Folder {
    pub fn slots(&self) -> u32 {
        (self.stream.size / SLOT_SIZE).try_into().unwrap_or(u32::MAX)
    }
}

fn gone() -> Error {
    ErrorKind::NotFound.because("that file or folder no longer exists")
}

impl<D: Disk, F: Format> ClusterFs<D, F> {
    pub(super) fn id_of(&self, places: &[u64]) -> EntryId {
        let in_ids = |place| self.moved.in_ids(&self.heap.geometry, place);
        let scattered = places.windows(2).any(|pair| in_ids(pair[0]) + SLOT_SIZE != in_ids(pair[1]));
        places.first().map_or(ROOT, |&first| in_ids(first) | if scattered { SCATTERED } else { 0 })
    }

    pub(super) fn load(&mut self, id: EntryId) -> Result<Node> {
        self.heap.store.medium().check_interruption()?;
        if id == ROOT {
            let (stream, kind, attributes) = (self.heap.geometry.root, EntryKind::Directory, Attributes::empty());
            let record = Record { name: Vec::new(), alias: None, kind, attributes, times: Times::default(), stream };
            return Ok(Node { id, set: Vec::new(), places: Vec::new(), record });
        }
        let first = id & !SCATTERED;
        if !first.is_multiple_of(SLOT_SIZE) || first >= self.heap.store.info.size {
            return Err(gone());
        }
        let mut place = self.moved.on_disk(&self.heap.geometry, first);
        let head = self.heap.store.get::<Slot>(place)?;
        let span = F::span(&head);
        let (mut set, mut places) = (Vec::with_capacity(span), Vec::with_capacity(span));
        set.push(head);
        places.push(place);
        for index in 1..span as u64 {
            place = match id & SCATTERED {
                0 => self.moved.on_disk(&self.heap.geometry, first + index * SLOT_SIZE),
                _ => self.place_after(place)?,
            };
            set.push(self.heap.store.get(place)?);
            places.push(place);
        }
        match self.format.parse(&set, places[0]) {
            Item::Set(record) => self.node(set, places, record),
            _ => Err(gone()),
        }
    }

    fn place_after(&mut self, place: u64) -> Result<u64> {
        let geometry = &self.heap.geometry;
        let cluster = geometry.cluster_at(place).ok_or_else(gone)?;
        if geometry.cluster_at(place + SLOT_SIZE) == Some(cluster) {
            return Ok(place + SLOT_SIZE);
        }
        match geometry.table.follow(&mut self.heap.store, cluster)? {
            Link::Next(next) => Ok(geometry.offset_of(next)),
            Link::End | Link::Broken => Err(gone()),
        }
    }

    pub(super) fn node(&self, set: Vec<Slot>, places: Vec<u64>, mut record: Record) -> Result<Node> {
        let id = self.id_of(&places);
        self.settle_size(id, &mut record)?;
        Ok(Node { id, set, places, record })
    }

    /// Gives a file that is being filled its coming size, and refuses a size that cannot be.
    pub(super) fn settle_size(&self, id: EntryId, record: &mut Record) -> Result<()> {
        if let Some(&stream) = self.unfilled.get(&id) {
            record.stream = stream;
        }
        // A boot sector can claim any capacity, and unwritten bytes would then read as endless zeros.
        let most = if record.kind == EntryKind::Directory { F::MAX_FOLDER_SIZE } else { self.heap.store.info.size };
        if record.stream.size > self.heap.geometry.capacity().min(most) {
            let (name, size) = (String::from_utf16_lossy(&record.name), record.stream.size);
            return Err(damaged(format!("\"{name}\" claims {size} bytes, more than the volume can hold")));
        }
        Ok(())
    }

    pub(super) fn file(&mut self, id: EntryId) -> Result<Node> {
        let node = self.load(id)?;
        if node.is_folder() { Err(ErrorKind::IsADirectory.because("it is a folder")) } else { Ok(node) }
    }

    pub(super) fn folder(&mut self, id: EntryId) -> Result<Folder> {
        let node = self.load(id)?;
        if !node.is_folder() {
            return Err(ErrorKind::NotADirectory.because("it is not a folder"));
        }
        Ok(Folder { id, stream: self.heap.measured(node.record.stream)? })
    }

    /// Where `count` slots of a folder lie, from its `first`th on.
    pub(super) fn places(&mut self, folder: Folder, first: u32, count: usize) -> Result<Vec<u64>> {
        let mut places = Vec::with_capacity(count);
        while places.len() < count {
            let extent = self.heap.extent(folder.stream, (u64::from(first) + places.len() as u64) * SLOT_SIZE)?;
            let here = (extent.end - extent.start).div_ceil(SLOT_SIZE).min((count - places.len()) as u64) as u32;
            places.extend((0..here).map(|slot| extent.start + u64::from(slot) * SLOT_SIZE));
        }
        Ok(places)
    }

    pub(super) fn put(&mut self, places: &[u64], slots: &[Slot]) -> Result<()> {
        places.iter().zip(slots).try_for_each(|(&place, slot)| self.heap.store.write(Phase::Entries, place, slot))
    }

    /// Changes a set where it lies. The root has none, so nothing happens to it.
    pub(super) fn edit(&mut self, id: EntryId, change: impl FnOnce(&mut [Slot])) -> Result<()> {
        let mut node = self.load(id)?;
        if id != ROOT {
            change(&mut node.set);
        }
        self.put(&node.places, &node.set)
    }
}
