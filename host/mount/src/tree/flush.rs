//! Getting changes onto the medium, and telling which files missed it.

use std::collections::BTreeSet;
use std::mem;
use std::time::{Duration, Instant};

use fuser::Errno;
use usbstack_storage::{FileSystem, Result, Times};

use super::{Need, Tree};
use crate::Answer;
use crate::nodes::{Ino, ROOT};

/// Changes are flushed once there has been none for this long,
const IDLE: Duration = Duration::from_secs(1);
/// or the first of them is this old,
const MAX_AGE: Duration = Duration::from_secs(3);
/// or this much has been written.
const MAX_BYTES: u64 = 128 << 20;

#[derive(Default)]
pub struct Flushing {
    /// The times of the first and the last change since a flush was tried.
    changes: Option<(Instant, Instant)>,
    /// Written since then.
    pub(super) bytes: u64,
    /// The paths of what has been made, written or moved since then.
    paths: BTreeSet<String>,
    /// How many flushes have been tried.
    round: u64,
    /// Something has changed since a flush succeeded.
    needed: bool,
    /// A change that a program was told had been made did not reach the volume.
    lost: bool,
}

impl<F: FileSystem> Tree<F> {
    /// Comes before every change, whether or not the volume hears of it at once.
    pub(super) fn begin_change(&mut self) -> Answer<()> {
        self.link.check_present()?;
        if !self.writable {
            return Err(Errno::EROFS);
        }
        self.note_change();
        Ok(())
    }

    pub(super) fn note_change(&mut self) {
        let now = Instant::now();
        self.flushing.changes.get_or_insert((now, now)).1 = now;
        self.flushing.needed = true;
    }

    /// Makes a change, after all earlier ones.
    pub(super) fn change<T>(&mut self, call: impl FnOnce(&mut F) -> Result<T>) -> Answer<T> {
        self.begin_change()?;
        self.write_gathered();
        self.link.call(call)
    }

    /// Makes a change that a program already counts on.
    pub(super) fn catch_up(&mut self, call: impl FnOnce(&mut F) -> Result<()>) -> Answer<()> {
        self.change(call).inspect_err(|_| self.flushing.lost = true)
    }

    /// A file lacks bytes that a program was told it has. Its next write, close or fsync gives `errno`.
    pub(super) fn write_was_lost(&mut self, ino: Ino, errno: Errno) {
        self.flushing.lost = true;
        self.refresh_size(ino);
        self.clear_unflushed(ino);
        self.link.tell(&format!("{}: not all that was written to it reached the stick", self.nodes.path(ino)));
        _ = self.nodes.get_mut(ino).map(|node| node.failure = (node.opens > 0).then_some(errno));
    }

    /// Notes that a file or a folder has changed now. Telling the volume each time would double the writes.
    pub(super) fn touch(&mut self, ino: Ino) {
        if let Ok(node) = self.nodes.get_mut(ino) {
            node.entry.times.modified = self.zone.now();
            // The root has no entry to keep a time in.
            self.touched.extend((ino != ROOT).then_some(ino));
        }
    }

    /// Notes that a node is to be named if the next flush fails.
    pub(super) fn note_unflushed(&mut self, ino: Ino) {
        let round = Some(self.flushing.round);
        if self.nodes.get_mut(ino).is_ok_and(|node| mem::replace(&mut node.unflushed_in, round) != round) {
            self.flushing.paths.insert(self.nodes.path(ino));
        }
    }

    /// Comes before a node loses its path.
    pub(super) fn clear_unflushed(&mut self, ino: Ino) {
        if self.nodes.get_mut(ino).is_ok_and(|node| node.unflushed_in.take() == Some(self.flushing.round)) {
            self.flushing.paths.remove(&self.nodes.path(ino));
        }
    }

    /// Tells the volume all that it does not know of a node, and gives any failure of an earlier write.
    pub fn store(&mut self, ino: Ino) -> Answer<()> {
        self.write_gathered_of(ino);
        if self.touched.remove(&ino)
            && let Ok(id) = self.nodes.id(ino)
        {
            let modified = self.nodes.get(ino)?.entry.times.modified;
            self.catch_up(|volume| volume.set_times(id, Times { modified, ..Times::default() }))?;
        }
        self.nodes.get(ino)?.failure.map_or(Ok(()), Err)
    }

    /// Once a change has been lost it always fails: the volume does not say whose change that was.
    pub fn fsync(&mut self, ino: Ino) -> Answer<()> {
        while self.write_zeros_for(Need::File(ino, u64::MAX)) {}
        let stored = self.store(ino);
        stored.and(self.flush())?;
        if self.flushing.lost { Err(Errno::EIO) } else { Ok(()) }
    }

    pub fn flush_if_due(&mut self, now: Instant) {
        let is_due = |(first, last): (Instant, Instant)| now >= (last + IDLE).min(first + MAX_AGE);
        if self.flushing.changes.is_some_and(is_due) || self.flushing.bytes >= MAX_BYTES {
            // A failure has been reported, and the next fsync or the unmount tries again.
            _ = self.flush();
        }
    }

    /// Does the work that no program waits for. It gives whether there may be more to do at once.
    pub fn tend(&mut self, now: Instant) -> bool {
        self.complete_deletions(now);
        self.flush_if_due(now);
        self.write_spare_zeros(self.flushing.changes.is_none())
    }

    /// Ends the mount's work. It gives whether every change is on the medium.
    pub fn finish(&mut self) -> bool {
        self.nodes.hidden().into_iter().for_each(|ino| self.remove_hidden(ino));
        if self.is_long_wait(Need::All) {
            // The other files need not wait.
            _ = self.flush();
            self.link.tell("writing the zeros of files that were made longer; do not unplug yet");
        }
        while self.write_zeros_for(Need::All) {}
        self.flush().is_ok() && !self.flushing.lost
    }

    fn flush(&mut self) -> Answer<()> {
        if !self.flushing.needed {
            self.flushing.bytes = 0;
            return Ok(());
        }
        self.write_gathered();
        while let Some(&ino) = self.touched.first() {
            // One node's failure must not keep the others from the medium.
            _ = self.store(ino);
        }
        let flushed = self.without_unwritten(|tree| tree.link.call(F::flush));
        let (paths, round) = (mem::take(&mut self.flushing.paths), self.flushing.round + 1);
        // A disk may tell of a failed write only now, and only once.
        let (needed, lost) = (flushed.is_err(), self.flushing.lost || flushed.is_err());
        self.flushing = Flushing { round, needed, lost, ..Flushing::default() };
        if flushed.is_err() && !paths.is_empty() {
            paths.iter().for_each(|path| self.link.tell_always(&format!("{path}: may not have reached the stick")));
            self.link.tell_always("files that are not named above were flushed earlier, and are safe");
        }
        flushed
    }
}
