//! Moves that a cut left half done: two entries for the same clusters.

use std::collections::BTreeMap;

use usbstack_storage::{Disk, EntryKind, Result};

use super::survey::Survey;
use super::walk::Walk;
use super::{Folder, Found, Kind, Mend, Mender, Piece};
use crate::{Record, SLOT, Slot};

/// Each takes a round. Any more folders with two names are treated as cross-links.
const MAX_MOVED_FOLDERS: usize = 8;

/// One name of a file or folder.
struct Name {
    found: Found,
    record: Record,
    path: String,
    parent: u32,
}

impl<D: Disk, F: Mend> Mender<D, F> {
    /// Removes old names, and gives whether there were any.
    pub(super) fn finish_moves(&mut self, survey: &Survey) -> Result<bool> {
        if !self.was_dirty || survey.contested.is_empty() {
            return Ok(false);
        }
        let (mut first_names, mut finished) = (BTreeMap::<u32, Name>::new(), false);
        let root = self.root()?;
        let mut walk = Walk::new(self, root)?;
        while let Some((found, piece)) = walk.next(self)? {
            let Piece::Entry(record) = piece else { continue };
            let (stream, is_folder) = (record.stream, record.kind == EntryKind::Directory);
            let (path, parent) = (walk.folder().path_of(&record.name), walk.folder().as_parent());
            let is_shared = |&place| self.heap.geometry.cluster_at(place).is_some_and(|at| survey.shared.contains(at));
            // Erasing a name in a shared cluster would change that cluster's other owner.
            if survey.contested.contains(&stream.first)
                && !found.places.iter().any(is_shared)
                && !walk.is_inside(stream.first)
            {
                let name = Name { found: found.clone(), record, path: path.clone(), parent };
                let kept = match first_names.remove(&stream.first) {
                    None => name,
                    Some(first) => match self.old_of(&first, &name)? {
                        None => first,
                        Some(first_is_old) => {
                            let (old, new) = if first_is_old { (first, name) } else { (name, first) };
                            self.remove_name(&old, &new)?;
                            finished = true;
                            if is_folder {
                                // The way to other names may have led through this one.
                                self.moved_folders += 1;
                                break;
                            }
                            new
                        }
                    },
                };
                first_names.insert(stream.first, kept);
            }
            if is_folder {
                walk.enter(stream.first, Folder::new(path, stream, self.trace(stream)?.runs, Some(found)))?;
            }
        }
        Ok(finished)
    }

    /// Whether the first of two names is the one to remove. `None` if both are to stay.
    fn old_of(&mut self, first: &Name, second: &Name) -> Result<Option<bool>> {
        let (a, b, is_folder) = (&first.record, &second.record, first.record.kind == EntryKind::Directory);
        if a.kind != b.kind || is_folder && self.moved_folders == MAX_MOVED_FOLDERS {
            return Ok(None);
        }
        for (old, new, first_is_old) in [(first, second, true), (second, first, false)] {
            let (from, to) = (old.record.stream, new.record.stream);
            // A folder may have grown under its new name.
            if F::is_leaving(&old.found.set) && (from == to || is_folder && from.size < to.size) {
                return Ok(Some(first_is_old));
            }
        }
        if (a.stream, a.times, a.attributes) != (b.stream, b.times, b.attributes) {
            return Ok(None);
        }
        if !is_folder {
            // Nothing tells which name is the new one, so both stay if there is room for a copy.
            return Ok((self.heap.geometry.clusters_in(a.stream.size) > self.free_clusters()).then_some(false));
        }
        // FAT's ".." is changed last, so it shows where the folder came from.
        let [_, up] = F::preamble(a.stream.first, second.parent, &second.found.set)[..] else { return Ok(Some(false)) };
        let slot: Slot = self.heap.store.get(self.heap.geometry.offset_of(a.stream.first) + SLOT as u64)?;
        Ok(Some(first.parent == second.parent || !self.format.is_preamble(&slot, &up)))
    }

    fn remove_name(&mut self, old: &Name, new: &Name) -> Result<()> {
        self.erase(&old.found)?;
        self.commit()?;
        let message = format!("a move was cut short; its other name, {}, is removed", old.path);
        self.log.mended(Kind::HalfDoneMove, Some(&new.path), message);
        Ok(())
    }
}
