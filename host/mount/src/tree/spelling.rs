//! Deleting a file under another spelling of its name.
//!
//! `rm NOTES.txt` means `notes.txt`. But mv and tar delete what is in the way of the file that they are about to
//! make, and to them `makefile` is not `Makefile`. So the file is only hidden at first, and comes back if the same
//! program at once makes one under the spelling that it used.

use std::ffi::OsStr;
use std::time::{Duration, Instant};

use fuser::Errno;
use usbstack_storage::FileSystem;

use super::Tree;
use crate::Answer;
use crate::nodes::{Ino, Place};

/// How long such a file can come back.
const GRACE: Duration = Duration::from_secs(1);

/// The process that makes a request.
pub type Pid = u32;

pub struct Deletion {
    ino: Ino,
    by: Pid,
    parent: Ino,
    spelling: String,
    name: String,
    at: Instant,
}

impl<F: FileSystem> Tree<F> {
    /// Refuses to replace a file under another spelling: the program may mean two files.
    pub(super) fn case_clash(&mut self, ino: Ino) -> Errno {
        if let Ok(node) = self.nodes.get(ino) {
            let advice = "a name that differs only in case may mean another file; use this one to replace it";
            self.link.tell(&format!("kept {}: {advice}", node.entry.name));
        }
        Errno::EEXIST
    }

    pub(super) fn remove_by_alias(&mut self, ino: Ino, spelling: &str, by: Pid) -> Answer<()> {
        let node = self.nodes.get(ino)?;
        // tar would go on trying for as long as deleting succeeds.
        if node.kept_from == Some(by) {
            return Err(self.case_clash(ino));
        }
        let (parent, name) = (node.parent, node.entry.name.clone());
        self.hide(ino)?;
        // A hidden file lasts while it is open.
        self.open(ino, false)?;
        self.deletions.push_back(Deletion { ino, by, parent, spelling: spelling.into(), name, at: Instant::now() });
        Ok(())
    }

    /// Comes before `by` makes this name. If that is what it has just deleted a file for, the file is put back.
    pub fn check_replacement(&mut self, parent: Ino, name: &OsStr, by: Pid) -> Answer<()> {
        let is_for_this =
            |deletion: &Deletion| (deletion.by, deletion.parent) == (by, parent) && *name == *deletion.spelling;
        let found = self.deletions.iter().position(is_for_this).and_then(|index| self.deletions.remove(index));
        let Some(Deletion { ino, name, .. }) = found else { return Ok(()) };
        let restored = self.relocate(ino, parent, &name, Place::Listed, None);
        let node = self.nodes.get_mut(ino)?;
        // If it cannot have its name back, it is at least not deleted.
        (node.place, node.kept_from) = (Place::Listed, Some(by));
        let refusal = restored.err().unwrap_or_else(|| self.case_clash(ino));
        self.release(ino);
        Err(refusal)
    }

    pub(super) fn complete_deletions(&mut self, now: Instant) {
        while let Some(deletion) = self.deletions.pop_front_if(|deletion| now >= deletion.at + GRACE) {
            self.release(deletion.ino);
        }
    }
}
