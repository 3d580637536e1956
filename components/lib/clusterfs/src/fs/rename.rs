//! Moving entries, so that no cut loses the entry or the one that it replaces.
//!
//! A change within one sector is all or nothing. Any other move of an entry that the disk has takes three
//! steps, each on the medium before the next: mark the old set as leaving, write the new one, erase the old one.

use usbstack_storage::{Disk, Entry, EntryId, ErrorKind, Result};

use super::ClusterFs;
use super::node::{Folder, Node, ROOT, SLOT_SIZE};
use super::tree::taken;
use crate::store::{MAX_BAD_BLOCKS, SECTOR};
use crate::{Format, Item, Slot, Stream, name};

/// In slots. "." and ".." should come first, but some writers give them long names or put other entries before them.
const DOT_ENTRIES_WITHIN: u64 = 1 << 16;

impl<D: Disk, F: Format> ClusterFs<D, F> {
    /// A nearly full volume may have no room to go around a bad sector. So before a file is replaced there, this finds out
    /// whether the writes so far were taken.
    pub(super) fn settle_before_replacing(&mut self, folder: EntryId, name: &str) -> Result<()> {
        if self.free.total() as usize > MAX_BAD_BLOCKS {
            return Ok(());
        }
        self.change(|fs| {
            let (folder, name) = (fs.folder(folder)?, name::encode(name)?);
            if fs.find(folder, &name)?.is_some() { fs.heap.store.medium().barrier() } else { Ok(()) }
        })
    }

    pub(super) fn move_entry(&mut self, id: EntryId, folder: EntryId, name: &str, replace: bool) -> Result<Entry> {
        let (source, mut folder, units) = (self.child(id)?, self.folder(folder)?, name::encode(name)?);
        let target = self.find(folder, &units)?.filter(|target| target.id() != source.id());
        let stays = self.indexes.locate(source.places[0]).is_some_and(|(parent, _)| parent == folder.stream.first);
        if let Some(target) = &target {
            self.check_replace(&source, target, name, replace)?;
        }
        if source.is_folder() && !stays {
            self.check_outside(folder, &source)?;
        }
        let leaving: Vec<_> = [&source].into_iter().chain(&target).map(Node::id).collect();
        let set = self.named(folder, &source.set, &units, &leaving)?;
        let unfilled = self.unfilled.get(&source.id()).copied();

        let moved = if target.is_none() && stays && self.can_overwrite(&source, &set, self.is_on_disk(&source)) {
            self.overwrite(&source, &set)?
        } else {
            self.transfer(&source, &mut folder, target.as_ref(), &set)?
        };
        if source.is_folder() && !stays {
            self.point_at_parent(&moved, folder)?;
        }
        if let Some(target) = &target {
            self.losses.forget(target.id());
            self.release_all(target)?;
        }
        if let Some(cause) = self.losses.forget(source.id()) {
            self.losses.add(&moved, cause);
        }
        self.unfilled.extend(unfilled.map(|stream| (moved.id(), stream)));
        Ok(Entry { size: source.entry().size, ..moved.entry() })
    }

    fn check_replace(&mut self, source: &Node, target: &Node, name: &str, replace: bool) -> Result<()> {
        match (source.is_folder(), target.is_folder()) {
            _ if !replace => Err(taken(target, name)),
            (false, true) => Err(ErrorKind::IsADirectory.because("a file cannot replace a folder")),
            (true, false) => Err(ErrorKind::NotADirectory.because("a folder cannot replace a file")),
            _ if let Some(cause) = self.losses.cause(source.id()) => {
                Err(ErrorKind::Device.because(format!("the new file is not whole, so the old one stays: {cause}")))
            }
            _ => self.check_empty(target),
        }
    }

    /// exFAT's folders do not know their parents, so this looks down from the one that moves.
    fn check_outside(&mut self, destination: Folder, source: &Node) -> Result<()> {
        let mut below = vec![source.id()];
        // Each folder has a cluster of its own, unless the device changes its answers.
        for _ in 0..self.heap.geometry.table.clusters {
            let Some(id) = below.pop() else { break };
            if id == destination.id {
                return Err(ErrorKind::InvalidArgument.because("a folder cannot be moved into itself"));
            }
            let folder = self.folder(id)?;
            self.each_child(folder, |_, child| {
                below.extend(child.is_folder().then(|| child.id()));
                Ok(())
            })?;
        }
        Ok(())
    }

    fn is_on_disk(&self, node: &Node) -> bool {
        !self.uncommitted.contains(&node.id())
    }

    /// Whether `set` can take the slots of `old`, with no cut able to leave half of each.
    fn can_overwrite(&self, old: &Node, set: &[Slot], on_disk: bool) -> bool {
        let changed = (0..old.set.len()).filter(|&index| set.get(index) != Some(&old.set[index]));
        let mut sectors = changed.map(|index| old.places[index] / SECTOR);
        let first = sectors.next();
        set.len() <= old.set.len() && (!on_disk || sectors.all(|sector| Some(sector) == first))
    }

    fn overwrite(&mut self, old: &Node, set: &[Slot]) -> Result<Node> {
        let (kept, spare) = old.places.split_at(set.len());
        let on_disk = self.is_on_disk(old);
        self.withdraw(old);
        self.uncommitted.extend((!on_disk).then_some(self.id_of(kept)));
        self.erase(spare)?;
        self.enter(kept, set)
    }

    /// Puts `set` in slots other than its source's: the target's if that is safe, or else free ones.
    fn transfer(&mut self, source: &Node, folder: &mut Folder, target: Option<&Node>, set: &[Slot]) -> Result<Node> {
        // Moving a source that the disk has will commit the target too.
        let reused = target.filter(|old| self.can_overwrite(old, set, self.is_on_disk(old) || self.is_on_disk(source)));
        let room = if reused.is_some() { 0 } else { self.find_room(folder, set.len())? };
        let source_on_disk = self.is_on_disk(source);
        if source_on_disk {
            let mut leaving = source.set.clone();
            F::set_leaving(&mut leaving);
            self.put(&source.places, &leaving)?;
            self.commit()?;
        } else {
            self.discard(source)?;
        }
        let moved = if let Some(target) = reused {
            self.overwrite(target, set)?
        } else {
            let places = self.occupy(*folder, room, set.len())?;
            self.uncommitted.insert(self.id_of(&places));
            self.enter(&places, set)?
        };
        let displaced = target.filter(|_| reused.is_none());
        if source_on_disk || displaced.is_some_and(|target| self.is_on_disk(target)) {
            self.commit()?;
        }
        source_on_disk.then_some(source).into_iter().chain(displaced).try_for_each(|old| self.discard(old))?;
        Ok(moved)
    }

    fn discard(&mut self, node: &Node) -> Result<()> {
        self.withdraw(node);
        self.erase(&node.places)
    }

    /// Updates FAT's "..".
    pub(super) fn point_at_parent(&mut self, moved: &Node, parent: Folder) -> Result<()> {
        let cluster = if parent.id == ROOT { 0 } else { parent.stream.first };
        let stream = self.heap.measured(moved.record.stream)?;
        self.repoint(stream, |slot| F::set_dot_dot(slot, cluster))
    }

    /// Gives a folder's first slots to `change`, until it changes one.
    pub(super) fn repoint(&mut self, folder: Stream, change: impl Fn(&mut Slot) -> bool) -> Result<()> {
        if !F::HAS_DOT_ENTRIES {
            return Ok(());
        }
        for offset in (0..folder.size.min(DOT_ENTRIES_WITHIN * SLOT_SIZE)).step_by(SLOT_SIZE as usize) {
            let place = self.heap.extent(folder, offset)?.start;
            let mut slot = self.heap.store.get(place)?;
            if change(&mut slot) {
                return self.put(&[place], &[slot]);
            }
            if matches!(self.format.parse(&[slot], place), Item::End) {
                break;
            }
        }
        Ok(())
    }
}
