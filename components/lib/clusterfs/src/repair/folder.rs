//! Reading and changing one folder, however damaged.

use usbstack_storage::{Disk, EntryKind, ErrorKind, Result};

use super::{Kind, Mend, Mender, Piece, Runs, changed};
use crate::{Item, Layout, Phase, Record, SECTOR, SLOT, Slot, Stream};

const SLOT_SIZE: u64 = SLOT as u64;
const SLOTS_PER_SECTOR: u32 = (SECTOR / SLOT_SIZE) as u32;
/// Most folders are small, so this much is fetched at first, and more the further a scan gets.
const FIRST_FETCH: u64 = 4096;
/// In bytes. A longer path is reported by its end.
const MAX_PATH: usize = 1024;

pub struct Folder {
    /// Empty for the root.
    pub path: String,
    pub stream: Stream,
    pub runs: Runs,
    /// Its set in its parent. The root has none.
    pub(super) entry: Option<Found>,
    /// No set goes before this slot.
    pub(super) next_free: u32,
}

impl Folder {
    pub(super) fn new(path: String, stream: Stream, runs: Runs, entry: Option<Found>) -> Self {
        Self { path, stream, runs, entry, next_free: 0 }
    }

    /// What a subfolder's ".." says.
    pub(super) fn as_parent(&self) -> u32 {
        if self.entry.is_some() { self.stream.first } else { 0 }
    }

    pub(super) fn path_of(&self, name: &[u16]) -> String {
        let path = format!("{}/{}", self.path, String::from_utf16_lossy(name));
        if path.len() <= MAX_PATH {
            path
        } else {
            format!("/…{}", &path[path.ceil_char_boundary(path.len() - MAX_PATH)..])
        }
    }
}

/// Adjacent slots of a folder, and where each lies on the disk.
#[derive(Clone)]
pub struct Found {
    pub index: u32,
    pub set: Vec<Slot>,
    pub places: Vec<u64>,
}

/// A position in a folder.
#[derive(Default)]
pub struct Cursor {
    pub(super) index: u32,
    /// The first end mark, once it has been met.
    pub(super) end: Option<u32>,
    /// Whether to look for what is hidden behind it.
    pub(super) goes_past_end: bool,
}

impl<D: Disk, F: Mend> Mender<D, F> {
    pub fn root(&mut self) -> Result<Folder> {
        let stream = self.heap.geometry.root;
        Ok(Folder::new(String::new(), stream, self.trace(stream)?.runs, None))
    }

    pub(super) fn slots_in(&self, folder: &Folder) -> u32 {
        let size = match folder.stream.layout {
            Layout::Region(_) => folder.stream.size,
            _ => self.heap.geometry.size_of(folder.runs.length()),
        };
        (size / SLOT_SIZE).try_into().unwrap_or(u32::MAX)
    }

    /// The bytes of the disk from a slot to the end of its run.
    fn extent(&self, folder: &Folder, index: u32) -> std::ops::Range<u64> {
        let offset = u64::from(index) * SLOT_SIZE;
        match folder.stream.layout {
            Layout::Region(start) => start + offset..start + folder.stream.size,
            _ => self.extent_at(&folder.runs, offset),
        }
    }

    pub(super) fn slot(&mut self, folder: &Folder, index: u32) -> Result<(Slot, u64)> {
        self.step(1)?;
        let (extent, mut slot) = (self.extent(folder, index), Slot::default());
        let ahead = extent.end.min(extent.start + FIRST_FETCH + 3 * u64::from(index) * SLOT_SIZE);
        self.heap.store.read(extent.start, &mut slot, ahead).map(|()| (slot, extent.start))
    }

    /// Adds slots until there are `count`, or the folder ends.
    fn extend(&mut self, folder: &Folder, found: &mut Found, count: usize) -> Result<()> {
        for index in found.index + found.set.len() as u32..self.slots_in(folder).min(found.index + count as u32) {
            let (slot, place) = self.slot(folder, index)?;
            found.set.push(slot);
            found.places.push(place);
        }
        Ok(())
    }

    pub(super) fn slots(&mut self, folder: &Folder, index: u32, count: usize) -> Result<Found> {
        let mut found = Found { index, set: Vec::new(), places: Vec::new() };
        self.extend(folder, &mut found, count).map(|()| found)
    }

    /// The next slots that are in use.
    pub fn next(&mut self, folder: &Folder, cursor: &mut Cursor) -> Result<Option<(Found, Piece)>> {
        let mut end_marks = 0;
        while cursor.index < self.slots_in(folder) && end_marks < F::CONCLUSIVE_END_MARKS {
            let found = self.slot(folder, cursor.index).and_then(|(slot, place)| {
                match self.format.parse(&[slot], place) {
                    Item::End => (cursor.end, end_marks) = (cursor.end.or(Some(cursor.index)), end_marks + 1),
                    Item::Free => end_marks = 0,
                    _ => return self.piece(folder, cursor.index).map(Some),
                }
                Ok(None)
            });
            match found {
                Ok(None) if cursor.end.is_some() && !cursor.goes_past_end => break,
                Ok(None) => cursor.index += 1,
                Ok(Some((found, piece))) => {
                    cursor.index += found.set.len() as u32;
                    return Ok(Some((found, piece)));
                }
                // A bad sector that holds nothing wanted costs nothing.
                Err(error) if error.kind == ErrorKind::Device && cursor.end.is_some() => break,
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// What starts at a slot that is in use.
    pub(super) fn piece(&mut self, folder: &Folder, index: u32) -> Result<(Found, Piece)> {
        let mut found = self.slots(folder, index, 1)?;
        let span = F::span(found.set.first().ok_or_else(changed)?);
        self.extend(folder, &mut found, span)?;
        if let Item::Set(record) = self.format.parse(&found.set, found.places[0]) {
            let is_folder = record.kind == EntryKind::Directory;
            let most = self.heap.geometry.capacity().min(if is_folder { F::MAX_FOLDER_SIZE } else { u64::MAX });
            let piece = if F::is_noise(&found.set) && (record.stream.size > most || self.holds_nothing(&record)?) {
                Piece::Stray
            } else if record.stream.size > most {
                Piece::Salvage(found.set.clone())
            } else {
                Piece::Entry(record)
            };
            return Ok((found, piece));
        }
        if let Err(error) = self.extend(folder, &mut found, F::LOOKAHEAD)
            && error.kind != ErrorKind::Device
        {
            return Err(error);
        }
        let (piece, length) = self.format.examine(&found.set, folder.entry.is_none());
        found.set.truncate(length);
        found.places.truncate(length);
        Ok((found, piece))
    }

    /// Whether an entry claims a content, and there is none where it says.
    fn holds_nothing(&mut self, record: &Record) -> Result<bool> {
        let Stream { first, size, .. } = record.stream;
        let exists = self.heap.geometry.table.all_clusters().contains(&first);
        if record.kind == EntryKind::File || !exists {
            return Ok(!exists && (size > 0 || record.kind == EntryKind::Directory));
        }
        let slots: [Slot; 2] = self.heap.store.get(self.heap.geometry.offset_of(first))?;
        Ok(!slots.iter().any(|&slot| matches!(self.format.examine(&[slot], false).0, Piece::Dot)))
    }

    pub(super) fn record_of(&self, set: &[Slot]) -> Result<Record> {
        if let Item::Set(record) = self.format.parse(set, 0) { Ok(record) } else { Err(changed()) }
    }

    pub fn put(&mut self, places: &[u64], slots: &[Slot]) -> Result<()> {
        if self.heap.store.is_full(Phase::Entries) {
            self.commit()?;
        }
        places.iter().zip(slots).try_for_each(|(&place, slot)| self.heap.store.write(Phase::Entries, place, slot))
    }

    pub fn erase(&mut self, found: &Found) -> Result<()> {
        let mut set = found.set.clone();
        set.iter_mut().for_each(F::erase);
        self.put(&found.places, &set)
    }

    /// Records a stream in a set, where that lies.
    pub(super) fn set_stream(&mut self, found: &mut Found, stream: Stream) -> Result<()> {
        F::set_stream(&mut found.set, stream);
        self.put(&found.places, &found.set)?;
        self.commit()
    }

    /// Removes the end marks that hide the entries of the volume's tables, in the root's first sector.
    pub fn uncover_tables(&mut self) -> Result<()> {
        let (root, mut cursor, mut hidden) = (self.root()?, Cursor { goes_past_end: true, ..Cursor::default() }, None);
        while let Some((found, piece)) =
            self.next(&root, &mut cursor)?.filter(|(found, _)| found.index < SLOTS_PER_SECTOR)
        {
            if let (Piece::System, Some(end)) = (piece, cursor.end) {
                hidden = Some(end..found.index);
            }
        }
        let Some(slots) = hidden else { return Ok(()) };
        self.uncover(&root, slots)?;
        self.commit()?;
        self.log.mended(Kind::DamagedEntry, None, "an end mark hid the entries of the volume's tables; it is removed");
        Ok(())
    }

    /// Turns the end marks among these slots into free slots.
    pub(super) fn uncover(&mut self, folder: &Folder, slots: std::ops::Range<u32>) -> Result<()> {
        for index in slots {
            let found = self.slots(folder, index, 1)?;
            if matches!(self.format.parse(&found.set, 0), Item::End) {
                self.erase(&found)?;
            }
        }
        Ok(())
    }

    /// Puts a set in free slots. The folder grows if it has none.
    pub fn insert(&mut self, folder: &mut Folder, set: &[Slot]) -> Result<Found> {
        let count = set.len() as u32;
        // As in writing: the head shares a sector, and a second sector holds the rest.
        let head = count.saturating_sub(SLOTS_PER_SECTOR).clamp(F::HEAD_SLOTS, SLOTS_PER_SECTOR).min(count);
        let (mut start, mut past) = (folder.next_free, folder.next_free);
        while past - start < count {
            if past == self.slots_in(folder) {
                self.grow(folder)?;
            }
            let (slot, place) = self.slot(folder, past)?;
            past += 1;
            let is_free = matches!(self.format.parse(&[slot], place), Item::Free | Item::End);
            if !is_free || start % SLOTS_PER_SECTOR + head > SLOTS_PER_SECTOR {
                start = past;
            }
        }
        self.uncover(folder, folder.next_free..start)?;
        folder.next_free = past;
        let places = self.slots(folder, start, set.len())?.places;
        self.put(&places, set).map(|()| Found { index: start, set: set.into(), places })
    }

    pub(super) fn grow(&mut self, folder: &mut Folder) -> Result<()> {
        let size = self.heap.geometry.size_of(folder.runs.length() + 1);
        if size > F::MAX_FOLDER_SIZE || matches!(folder.stream.layout, Layout::Region(_)) {
            return Err(ErrorKind::NoSpace.because("the folder is full"));
        }
        let fresh = self.folder_cluster()?;
        self.commit()?;
        folder.runs.append(&fresh)?;
        self.link(&folder.runs)?;
        folder.stream.first = folder.runs.first();
        if folder.stream.layout != Layout::OpenChain {
            folder.stream = Stream::new(folder.stream.first, Layout::Chain, size);
        }
        match &mut folder.entry {
            Some(entry) => self.set_stream(entry, folder.stream),
            None => self.commit(),
        }
    }

    /// Puts `set` in the place of a set that can be read, so that a cut leaves one or both.
    pub(super) fn replace(&mut self, folder: &mut Folder, old: &Found, set: &[Slot]) -> Result<()> {
        for start in old.set.len().checked_sub(set.len()).into_iter().flat_map(|spare| [0, spare]) {
            let mut new = old.set.clone();
            new.iter_mut().for_each(F::erase);
            new[start..start + set.len()].copy_from_slice(set);
            let differing: Vec<_> = (0..new.len()).filter(|&index| new[index] != old.set[index]).collect();
            if differing.windows(2).all(|pair| old.places[pair[0]] / SECTOR == old.places[pair[1]] / SECTOR) {
                self.put(&old.places, &new)?;
                return self.commit();
            }
        }
        self.displace(folder, old, set)
    }

    /// As [`replace`](Self::replace), in other slots. The steps are those of a move.
    pub(super) fn displace(&mut self, folder: &mut Folder, old: &Found, set: &[Slot]) -> Result<()> {
        // Room is made first, since there may be none.
        let mut erased = set.to_vec();
        erased.iter_mut().for_each(F::erase);
        let places = self.insert(folder, &erased)?.places;
        let mut leaving = old.set.clone();
        F::set_leaving(&mut leaving);
        for (places, slots) in [(&old.places, &leaving[..]), (&places, set)] {
            self.put(places, slots)?;
            self.commit()?;
        }
        self.erase(old)?;
        self.commit()
    }
}
