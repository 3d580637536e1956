//! Adding entries to folders, and removing them.

use usbstack_storage::{Disk, Entry, EntryId, EntryKind, Error, ErrorKind, Result, Times, Timestamp};

use super::ClusterFs;
use super::lookup::may_have_other_form;
use super::node::{Folder, Node, ROOT, SLOT_SIZE};
use super::space::Need;
use crate::store::SECTOR;
use crate::{Format, Layout, Slot, Stream, name};

const SLOTS_PER_SECTOR: u32 = (SECTOR / SLOT_SIZE) as u32;

/// Stored as 1980-01-01, the earliest date. The formats have no way to say "never".
const NO_TIME: Timestamp = Timestamp { seconds: 0, nanoseconds: 0, utc_offset: None };

pub fn taken(by: &Node, name: &str) -> Error {
    let existing = String::from_utf16_lossy(&by.record.name);
    ErrorKind::Exists.because(if existing == name {
        "it already exists".into()
    } else {
        format!("\"{existing}\" already exists, and on this file system that is the same name")
    })
}

impl<D: Disk, F: Format> ClusterFs<D, F> {
    pub(super) fn create_entry(&mut self, folder: EntryId, name: &str, kind: EntryKind, times: Times) -> Result<Entry> {
        let (mut folder, units) = (self.folder(folder)?, name::encode(name)?);
        if let Some(existing) = self.find(folder, &units)? {
            return Err(taken(&existing, name));
        }
        let mut set = self.named(folder, &F::blank(kind), &units, &[])?;
        let or_modified = |time: Option<_>| time.or(times.modified).or(Some(NO_TIME));
        let [created, modified, accessed] = [times.created, times.modified, times.accessed].map(or_modified);
        F::set_times(&mut set, Times { created, modified, accessed });
        let slot = self.find_room(&mut folder, set.len())?;
        if kind == EntryKind::Directory {
            let mut stream = Stream::new(0, F::NEW_LAYOUT, 0);
            self.extend(&mut stream, self.heap.geometry.cluster_size.into(), Need::Folder)?;
            F::set_stream(&mut set, Stream::new(stream.first, stream.layout, stream.size));
            self.unreachable.insert(stream.first);
            let preamble = self.preamble(stream.first, folder, &set);
            let start = self.heap.geometry.offset_of(stream.first);
            self.put(&[start, start + SLOT_SIZE], &preamble)?;
        }
        let places = self.occupy(folder, slot, set.len())?;
        self.uncommitted.insert(self.id_of(&places));
        Ok(self.enter(&places, &set)?.entry())
    }

    pub(super) fn remove_entry(&mut self, id: EntryId) -> Result<()> {
        let node = self.child(id)?;
        self.check_empty(&node)?;
        self.withdraw(&node);
        self.erase(&node.places)?;
        self.losses.forget(node.id());
        self.release_all(&node)
    }

    pub(super) fn child(&mut self, id: EntryId) -> Result<Node> {
        if id == ROOT {
            return Err(ErrorKind::InvalidArgument.because("the root folder cannot be moved or removed"));
        }
        self.load(id)
    }

    pub(super) fn check_empty(&mut self, node: &Node) -> Result<()> {
        if !node.is_folder() {
            return Ok(());
        }
        let folder = self.folder(node.id())?;
        self.each_child(folder, |_, _| Err(ErrorKind::NotEmpty.because("the folder is not empty")))
    }

    pub(super) fn preamble(&self, own: u32, parent: Folder, set: &[Slot]) -> Vec<Slot> {
        F::preamble(own, if parent.id == ROOT { 0 } else { parent.stream.first }, set)
    }

    /// `set` under `name`, with an alias that nothing in the folder has, but for entries that are `leaving`.
    pub(super) fn named(
        &mut self,
        folder: Folder,
        set: &[Slot],
        name: &[u16],
        leaving: &[EntryId],
    ) -> Result<Vec<Slot>> {
        let mut alias = None;
        for candidate in F::aliases(name) {
            if self.find(folder, &candidate)?.is_none_or(|holder| leaving.contains(&holder.id())) {
                alias = Some(candidate);
                break;
            }
        }
        F::named(set, name, alias.as_deref(), self.up_case()?)
    }

    /// The first of `count` free slots. The folder grows if it has none.
    pub(super) fn find_room(&mut self, folder: &mut Folder, count: usize) -> Result<u32> {
        let count = count as u32;
        if folder.slots() == 0 {
            self.grow(folder)?;
        }
        // So many slots go in the first sector that a second holds the rest. fsck.exfat 1.2.0 takes a set that
        // lies in three clusters for damaged, and deletes it.
        let head = count.saturating_sub(SLOTS_PER_SECTOR).clamp(F::HEAD_SLOTS, SLOTS_PER_SECTOR);
        loop {
            let free = &self.index(*folder)?.free;
            let room = [count, count + head - 1].into_iter().find_map(|length| {
                let gap = free.fitting(length)?;
                let splits_head = gap.start % SLOTS_PER_SECTOR + head > SLOTS_PER_SECTOR;
                let start = if splits_head { gap.start.next_multiple_of(SLOTS_PER_SECTOR) } else { gap.start };
                (start + count <= gap.end).then_some(start)
            });
            match room {
                Some(slot) => return self.check_room(*folder, slot, count).map(|()| slot),
                None => self.grow(folder)?,
            }
        }
    }

    /// Reads the slots that a new set and the end mark will take, while a failure still costs only that set.
    fn check_room(&mut self, folder: Folder, slot: u32, count: u32) -> Result<()> {
        let (end, block) = (self.index(folder)?.end, u64::from(self.heap.store.info.block_size));
        let places = self.places(folder, slot, (count + 1).min(folder.slots() - slot) as usize)?;
        for (slot, place) in (slot..).zip(places).filter(|&(each, place)| each == slot || place % SECTOR == 0) {
            let Err(error) = self.heap.store.cache.get::<u8>(place) else { continue };
            let start = place - place % block;
            let is_unused = u64::from(slot) >= u64::from(end) + (place - start) / SLOT_SIZE;
            let can_move = self.heap.geometry.cluster_at(place).is_some_and(|cluster| self.can_move(folder, cluster));
            if error.kind != ErrorKind::Device || !is_unused || !can_move {
                return Err(error.context("cannot add to the folder"));
            }
            // Writing often mends a sector. If it does not, the cluster is replaced.
            self.heap.store.clear(start..start + block)?;
        }
        Ok(())
    }

    fn grow(&mut self, folder: &mut Folder) -> Result<()> {
        let geometry = &self.heap.geometry;
        let (old, size) = (folder.slots(), geometry.size_of(geometry.clusters_in(folder.stream.size) + 1));
        if size > F::MAX_FOLDER_SIZE || matches!(folder.stream.layout, Layout::Region(_)) {
            let message = format!("the folder is full: {} gives it {old} slots; use a subfolder", self.summary.format);
            return Err(ErrorKind::NoSpace.because(message));
        }
        self.extend(&mut folder.stream, size, Need::Folder)?;
        folder.stream.valid = size;
        self.edit(folder.id, |set| F::set_stream(set, folder.stream))?;
        self.index_slots(*folder, old, old)
    }

    /// Where a new set goes. If that is past the folder's end mark, the mark moves behind it.
    pub(super) fn occupy(&mut self, folder: Folder, slot: u32, count: usize) -> Result<Vec<u64>> {
        let (index, past) = (self.index(folder)?, slot + count as u32);
        let end = index.end;
        index.end = end.max(past);
        let skipped = self.places(folder, end, slot.saturating_sub(end) as usize)?;
        self.erase(&skipped)?;
        if end < past && past < folder.slots() {
            let mark = self.places(folder, past, 1)?;
            self.put(&mark, &[Slot::default()])?;
        }
        self.places(folder, slot, count)
    }

    /// Writes a set, and makes it known.
    pub(super) fn enter(&mut self, places: &[u64], set: &[Slot]) -> Result<Node> {
        self.put(places, set)?;
        let node = self.load(self.id_of(places))?;
        self.set_indexed(&node, true);
        self.named_here.extend(may_have_other_form(&node.record.name).then(|| node.id()));
        Ok(node)
    }

    /// Forgets an entry. Its slots are left to the caller.
    pub(super) fn withdraw(&mut self, node: &Node) {
        self.heap.store.medium().altered = true;
        self.set_indexed(node, false);
        self.named_here.remove(&node.id());
        self.uncommitted.remove(&node.id());
        self.unfilled.remove(&node.id());
    }

    pub(super) fn erase(&mut self, places: &[u64]) -> Result<()> {
        places.iter().try_for_each(|&place| {
            let mut slot = self.heap.store.get(place)?;
            F::erase(&mut slot);
            self.put(&[place], &[slot])
        })
    }
}
