//! Making, removing and renaming entries.

use std::ffi::OsStr;
use std::time::Instant;

use fuser::{Errno, FileAttr};
use usbstack_storage::{EntryKind, FileSystem, Times};
use usbstack_text::is_same_text;

use super::Tree;
use super::spelling::Pid;
use crate::nodes::{Ino, Place, ROOT};
use crate::{Answer, check};

/// A power cut can leave hidden files behind, whose names are then taken.
const MAX_HIDING_TRIES: usize = 1000;

impl<F: FileSystem> Tree<F> {
    pub fn create(&mut self, parent: Ino, name: &OsStr, kind: EntryKind, mode: u32) -> Answer<FileAttr> {
        self.flush_if_due(Instant::now());
        let (folder, name, now) = (self.nodes.id(parent)?, check::name(name, Errno::EINVAL)?, self.zone.now());
        let times = Times { created: now, modified: now, accessed: now };
        let mut entry = self.change(|volume| volume.create(folder, name, kind, times))?;
        (entry.kind, entry.size) = (kind, 0);
        let ino = self.admit(parent, entry)?;
        self.note_unflushed(ino);
        self.touch(parent);
        self.set_mode(ino, mode)?;
        self.nodes.remember(ino);
        self.attributes(ino)
    }

    /// The kernel has checked that it is a file for `unlink` and a folder for `rmdir`.
    pub fn remove(&mut self, parent: Ino, name: &OsStr, by: Pid) -> Answer<()> {
        let name = check::name(name, Errno::ENOENT)?;
        let ino = self.find(parent, name)?.ok_or(Errno::ENOENT)?;
        // A folder goes only if it is empty, so nothing is lost with it under any spelling.
        let entry = &self.nodes.get(ino)?.entry;
        if entry.kind == EntryKind::File && !is_same_text(name, &entry.name) {
            self.remove_by_alias(ino, name, by)?;
        } else if self.nodes.get(ino)?.opens > 0 {
            self.hide(ino)?;
        } else {
            let id = self.nodes.id(ino)?;
            self.change(|volume| volume.remove(id))?;
            self.removed(ino);
        }
        self.touch(parent);
        Ok(())
    }

    pub fn rename(&mut self, from: (Ino, &OsStr), (parent, name): (Ino, &OsStr), replace: bool) -> Answer<()> {
        let ino = self.find(from.0, check::name(from.1, Errno::ENOENT)?)?.ok_or(Errno::ENOENT)?;
        let name = check::name(name, Errno::EINVAL)?;
        self.check_movable(from.0, parent)?;
        match self.find(parent, name)?.filter(|target| *target != ino) {
            None => self.relocate(ino, parent, name, Place::Listed, None)?,
            Some(_) if !replace => return Err(Errno::EEXIST),
            Some(target) if !is_same_text(&self.nodes.get(target)?.entry.name, name) => {
                return Err(self.case_clash(target));
            }
            Some(target) if self.nodes.get(target)?.opens > 0 => {
                self.hide(target)?;
                // If the old file cannot have its name back, it is at least not deleted.
                self.relocate(ino, parent, name, Place::Listed, None).inspect_err(|_| {
                    if self.relocate(target, parent, name, Place::Listed, None).is_err() {
                        _ = self.nodes.get_mut(target).map(|node| node.place = Place::Listed);
                    }
                })?;
            }
            target => self.relocate(ino, parent, name, Place::Listed, target)?,
        }
        self.touch(from.0);
        self.touch(parent);
        Ok(())
    }

    pub(super) fn remove_hidden(&mut self, ino: Ino) {
        if let Ok(id) = self.nodes.id(ino) {
            // A failure has been reported, and the file is then left in sight.
            _ = self.catch_up(|volume| volume.remove(id));
            self.removed(ino);
        }
    }

    /// A volume has no files without names, so one that is still open gets a name that is not shown.
    pub(super) fn hide(&mut self, ino: Ino) -> Answer<()> {
        // In the root it does not keep its folder from being removed, but the root may have no room.
        let mut folder = ROOT;
        for _ in 0..MAX_HIDING_TRIES {
            let (name, parent) = (format!(".unlinked{}", self.next_serial()), self.nodes.get(ino)?.parent);
            match self.relocate(ino, folder, &name, Place::Hidden, None) {
                Err(Errno::EEXIST) => {}
                Err(Errno::ENOSPC) if folder != parent => folder = parent,
                done => return done,
            }
        }
        Err(Errno::EBUSY)
    }

    pub(super) fn relocate(
        &mut self,
        ino: Ino,
        parent: Ino,
        name: &str,
        place: Place,
        replaced: Option<Ino>,
    ) -> Answer<()> {
        let (id, folder, old_parent) = (self.nodes.id(ino)?, self.nodes.id(parent)?, self.nodes.get(ino)?.parent);
        let entry = self.change(|volume| volume.rename(id, folder, name, replaced.is_some()))?;
        if let Some(replaced) = replaced {
            self.removed(replaced);
        }
        self.amend_listings(old_parent, id, None);
        self.clear_unflushed(ino);
        // Whatever the answer is worth, the old id is no longer this file's.
        self.nodes.removed(ino);
        let moved = self.geometry.check(entry).and_then(|entry| self.nodes.moved(ino, parent, entry, place));
        moved.map_err(|error| self.link.refuse(&error))?;
        if place == Place::Listed {
            self.note_unflushed(ino);
        }
        Ok(())
    }

    fn removed(&mut self, ino: Ino) {
        if let Ok(node) = self.nodes.get(ino) {
            self.amend_listings(node.parent, node.entry.id, None);
        }
        self.clear_unflushed(ino);
        self.unwritten.remove(&ino);
        self.nodes.removed(ino);
    }
}
