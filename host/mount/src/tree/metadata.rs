//! Modes, owners and times. A stick keeps no owner, and of a mode only whether a file is read-only.

use std::time::SystemTime;

use fuser::{FileAttr, FileType, INodeNo};
use usbstack_storage::{Attributes, Entry, EntryKind, FileSystem, Times};

use super::Tree;
use crate::Answer;
use crate::check::SECTOR;
use crate::nodes::{Ino, Place, ROOT};

const OWNER_WRITES: u32 = 0o200;
/// The size that programs are advised to read and write in.
const IO_SIZE: u32 = 128 << 10;

#[derive(Default)]
pub struct Change {
    pub size: Option<u64>,
    pub mode: Option<u32>,
    pub accessed: Option<SystemTime>,
    pub modified: Option<SystemTime>,
}

impl<F: FileSystem> Tree<F> {
    pub fn attributes(&self, ino: Ino) -> Answer<FileAttr> {
        self.link.check_present()?;
        let node = self.nodes.get(ino)?;
        let Entry { kind, size, attributes, times, .. } = node.entry;
        let (kind, perm) = match kind {
            EntryKind::Directory => (FileType::Directory, 0o755),
            EntryKind::File if !self.links.is_empty() && self.links.contains(&node.entry.id) => {
                (FileType::Symlink, 0o777)
            }
            EntryKind::File if attributes.contains(Attributes::READ_ONLY) => (FileType::RegularFile, 0o444),
            EntryKind::File => (FileType::RegularFile, 0o644),
        };
        let modified = self.zone.shown(times.modified);
        Ok(FileAttr {
            ino: INodeNo(ino),
            size,
            blocks: size.next_multiple_of(self.geometry.cluster.into()) / u64::from(SECTOR),
            atime: self.zone.shown(times.accessed.or(times.modified)),
            mtime: modified,
            ctime: modified,
            crtime: self.zone.shown(times.created.or(times.modified)),
            kind,
            perm,
            // On a folder, 1 tells find that the number of folders inside is not known.
            nlink: (node.place == Place::Listed).into(),
            uid: self.owner.0,
            gid: self.owner.1,
            rdev: 0,
            blksize: IO_SIZE,
            flags: 0,
        })
    }

    /// What cannot be kept is accepted, since `cp -a`, rsync and tar fail if it is refused.
    pub fn set_attributes(&mut self, ino: Ino, change: Change) -> Answer<FileAttr> {
        if let Some(size) = change.size {
            self.resize(ino, size)?;
        }
        if let Some(mode) = change.mode {
            self.set_mode(ino, mode)?;
        }
        let [accessed, modified] = [change.accessed, change.modified].map(|time| Some(self.zone.stored(time?)));
        if accessed.or(modified).is_some() {
            self.set_times(ino, Times { created: None, modified, accessed })?;
        }
        self.attributes(ino)
    }

    pub(super) fn set_mode(&mut self, ino: Ino, mode: u32) -> Answer<()> {
        let entry = &self.nodes.get(ino)?.entry;
        let read_only = mode & OWNER_WRITES == 0;
        if entry.kind == EntryKind::File && read_only != entry.attributes.contains(Attributes::READ_ONLY) {
            // Writing may have changed its other attributes.
            let mut stored = self.stat(ino)?;
            stored.attributes.set(Attributes::READ_ONLY, read_only);
            self.change(|volume| volume.set_attributes(stored.id, stored.attributes))?;
            self.nodes.get_mut(ino)?.entry.attributes = stored.attributes;
        }
        Ok(())
    }

    fn set_times(&mut self, ino: Ino, mut times: Times) -> Answer<()> {
        let (id, known) = (self.nodes.id(ino)?, self.nodes.get(ino)?.entry.times);
        if ino == ROOT {
            times.modified = times.modified.or(known.modified);
        } else {
            times.modified = times.modified.or(known.modified.filter(|_| self.touched.contains(&ino)));
            self.change(|volume| volume.set_times(id, times))?;
            self.touched.remove(&ino);
            // The volume rounds them, and programs should see now what they will see later.
            times = self.stat(ino)?.times;
        }
        self.nodes.get_mut(ino)?.entry.times = times;
        Ok(())
    }

    /// The entry as the volume has it.
    pub(super) fn stat(&mut self, ino: Ino) -> Answer<Entry> {
        let (id, geometry) = (self.nodes.id(ino)?, self.geometry);
        Ok(Entry { id, ..self.link.call(|volume| geometry.check(volume.stat(id)?))? })
    }
}
