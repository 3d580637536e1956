//! When changes reach the disk, and in what order.

use usbstack_storage::{Disk, ErrorKind, Result};

use super::ClusterFs;
use crate::{Format, Phase};

const MAX_RELEASED_RUNS: usize = 4096;
const MAX_UNFILLED_FILES: usize = 1024;

impl<D: Disk, F: Format> ClusterFs<D, F> {
    /// Makes one change. It refuses before it alters anything, or else fails only with the disk.
    pub(super) fn change<T>(&mut self, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if !self.writable {
            return Err(ErrorKind::ReadOnly.because("the volume was opened for reading"));
        }
        self.heap.store.medium().check_interruption()?;
        self.streams.clear();
        self.uninterrupted(|fs| {
            fs.replace_bad_clusters()?;
            if fs.unfilled.len() >= MAX_UNFILLED_FILES {
                fs.fill_all()?;
            }
            if fs.heap.store.is_full(Phase::Entries) || fs.released.count() >= MAX_RELEASED_RUNS {
                fs.commit_around_bad_clusters()?;
            }
            fs.heap.store.medium().altered = false;
            let outcome = change(fs)?;
            if fs.replace_bad_clusters()? {
                // The change may have committed an entry that leads to the bad cluster.
                fs.commit_around_bad_clusters()?;
            }
            Ok(outcome)
        })
    }

    pub(super) fn uninterrupted<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let medium = self.heap.store.medium();
        medium.check_sound()?;
        (medium.changing, medium.altered) = (true, false);
        let result = work(self);
        self.heap.store.medium().changing = false;
        result
    }

    /// Puts every changed entry on the medium. By exFAT's section 8.1, clusters are allocated before an entry
    /// names them, and freed only after none does.
    pub(super) fn commit(&mut self) -> Result<()> {
        let store = &mut self.heap.store;
        store.medium().altered = true;
        store.write_allocations()?;
        store.medium().barrier()?;
        store.write_out(Phase::Entries)?;
        store.medium().barrier()?;
        self.uncommitted.clear();
        self.unreachable.clear();
        for run in std::mem::take(&mut self.released).iter() {
            self.format.mark(&mut self.heap, run.clone(), false)?;
            self.moved.forget(&run);
            self.free.add(run);
        }
        self.mark_retired_bad()
    }

    /// A commit between changes, where clusters can be moved.
    fn commit_around_bad_clusters(&mut self) -> Result<()> {
        loop {
            // File data is whole before any entry names it.
            self.heap.store.write_allocations()?;
            self.heap.store.medium().barrier()?;
            if self.replace_bad_clusters()? {
                continue;
            }
            self.commit()?;
            if !self.replace_bad_clusters()? {
                return Ok(());
            }
        }
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.streams.clear();
        self.fill_all()?;
        self.commit_around_bad_clusters()?;
        self.heap.store.write_allocations()?;
        if self.heap.store.is_flagged() {
            self.heap.store.medium().altered = false;
            match self.format.note_free(&mut self.heap, self.free.total()) {
                // The count is only a hint, and nobody can read it in a bad sector.
                Err(error) if error.kind == ErrorKind::Device => {}
                noted => noted.and_then(|()| self.heap.store.write_out_hints())?,
            }
        }
        self.heap.store.set_flag(false)?;
        self.heap.store.medium().check_sound()?;
        self.losses.take()
    }
}
