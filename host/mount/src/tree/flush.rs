//! Getting changes onto the medium.

use std::time::{Duration, Instant};

use fuser::Errno;
use usbstack_storage::{FileSystem, Result, Times};

use super::Tree;
use crate::Answer;
use crate::nodes::{Ino, ROOT};

/// Changes are flushed once there has been none for this long.
const IDLE: Duration = Duration::from_secs(1);
/// Or once the first of them is this old.
const MAX_AGE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Flushing {
    /// The times of the first and the last change since a flush was tried.
    changes: Option<(Instant, Instant)>,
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
        let now = Instant::now();
        self.flushing.changes.get_or_insert((now, now)).1 = now;
        self.flushing.needed = true;
        Ok(())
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

    /// Notes that a file or a folder has changed now. Telling the volume each time would double the writes.
    pub(super) fn touch(&mut self, ino: Ino) {
        if let Ok(node) = self.nodes.get_mut(ino) {
            node.entry.times.modified = self.zone.now();
            // The root has no entry to keep a time in.
            self.touched.extend((ino != ROOT).then_some(ino));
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
        let stored = self.store(ino);
        stored.and(self.flush())?;
        if self.flushing.lost { Err(Errno::EIO) } else { Ok(()) }
    }

    pub fn flush_if_due(&mut self, now: Instant) {
        if self.flushing.changes.is_some_and(|(first, last)| now >= (last + IDLE).min(first + MAX_AGE)) {
            // A failure has been reported, and the next fsync or the unmount tries again.
            _ = self.flush();
        }
    }

    /// Ends the mount's work. It gives whether every change is on the medium.
    pub fn finish(&mut self) -> bool {
        self.nodes.hidden().into_iter().for_each(|ino| self.remove_hidden(ino));
        self.flush().is_ok() && !self.flushing.lost
    }

    fn flush(&mut self) -> Answer<()> {
        if !self.flushing.needed {
            return Ok(());
        }
        self.write_gathered();
        while let Some(&ino) = self.touched.first() {
            // One node's failure must not keep the others from the medium.
            _ = self.store(ino);
        }
        self.flushing.changes = None;
        // A disk may tell of a failed write only now, and only once.
        self.link.call(F::flush).inspect_err(|_| self.flushing.lost = true)?;
        self.flushing.needed = false;
        Ok(())
    }
}
