//! Repairing a volume, without losing what can be read.
//!
//! Each step leaves a volume that reads as well as before, so a cut needs no journal: the next repair starts over.
//! Nothing is ever freed. Clusters that end up with no owner become files.

mod chain;
mod cluster_set;
mod copies;
mod disk;
mod entries;
mod folder;
mod format;
mod log;
mod lost;
mod mender;
mod moves;
mod names;
mod separate;
mod space;
mod survey;
mod walk;

pub use chain::{Ending, Runs, Trace};
pub use cluster_set::ClusterSet;
pub use disk::SharedDisk;
pub use folder::{Cursor, Folder, Found};
pub use format::{Mend, Piece, Polish};
pub use log::{Kind, counted};
pub use mender::Mender;
use usbstack_storage::{
    Block, Disk, Error, ErrorKind, FileSystem, OpenOptions, RepairOptions, RepairReport, Result, Selector, Timestamp,
};

use crate::damaged;

/// One round can uncover work for the next, as when it brings back a folder that holds more damage.
const MAX_ROUNDS: usize = 32;

type Step<'a, M> = &'a dyn Fn(&mut M) -> Result<()>;

/// Repairs the volume that [`open`](crate::open) would read.
pub fn repair<F: Mend, B: Block>(block: &B, selector: Selector, options: RepairOptions) -> Result<RepairReport> {
    let RepairOptions { dry_run, now, max_transfer } = options;
    let volume = crate::open::<F, B>(block, selector, OpenOptions { write: false, max_transfer })?.info();
    let disk = SharedDisk::new(block.open(volume.disk.id, OpenOptions { write: !dry_run, max_transfer })?, dry_run);
    let mut mender = Mender::<_, F>::new(disk)?;
    let outcome = mender.mend(now);
    let writable = mender.conclude(outcome).unwrap_or_else(|error| {
        mender.log.stopped(&error);
        false
    });
    Ok(mender.log.into_report(volume, writable))
}

impl<D: Disk, F: Mend> Mender<D, F> {
    /// Each step counts on those before it, so the first that leaves something unmended is the last.
    fn mend(&mut self, now: Timestamp) -> Result<()> {
        if !self.is_whole() {
            return Ok(());
        }
        let steps: [Step<Self>; 7] = [
            &F::mend_boot,
            &Self::compare_copies,
            &Self::mend_tree,
            &|mender| mender.keep_lost_chains(now),
            &Self::mend_summary,
            &Self::mend_copies,
            &Self::mark_clean,
        ];
        steps.iter().try_for_each(|step| if self.log.all_mended() { step(self) } else { Ok(()) })
    }

    fn is_whole(&mut self) -> bool {
        let (size, geometry) = (self.heap.store.info.size, &self.heap.geometry);
        let needed = geometry.heap_offset + geometry.capacity();
        if needed > size {
            let message = format!("the volume takes {needed} bytes, but its image or partition has only {size}");
            self.log.left(Kind::TooShort, None, message);
        }
        needed <= size
    }

    fn mend_tree(&mut self) -> Result<()> {
        for round in 0..MAX_ROUNDS {
            let before = self.log.count();
            let mut survey = self.survey()?;
            if round == 0 && self.log.all_mended() {
                F::mend_tables(self, &survey.shared)?;
            }
            if self.log.count() == before {
                self.claim_tables(&mut survey)?;
                self.mark_owned()?;
                if !self.finish_moves(&survey)? {
                    if survey.needs_separating() { self.separate(&survey) } else { self.mend_entries() }?;
                }
            }
            if self.log.count() == before || !self.log.all_mended() {
                return Ok(());
            }
        }
        Err(ErrorKind::Limit.because(format!("{MAX_ROUNDS} rounds were not enough; another repair goes on from here")))
    }

    fn mend_summary(&mut self) -> Result<()> {
        // Every cluster has just one owner, which would hardly be so if the layout were wrong.
        self.disk.allow_writes();
        F::mend_summary(self)
    }

    fn mark_clean(&mut self) -> Result<()> {
        if !self.was_dirty && !self.disk.was_written() {
            return Ok(());
        }
        self.mark_dirty()?;
        let free = self.free_clusters();
        self.format.note_free(&mut self.heap, free)?;
        self.commit()?;
        self.heap.store.set_flag(false)?;
        if self.was_dirty {
            self.log.mended(Kind::Dirty, None, "the volume was not cleanly unmounted; its dirty flag is cleared");
        }
        Ok(())
    }

    /// Whether the volume takes writes, by the driver's own check. One with known damage is made not to.
    fn conclude(&mut self, outcome: Result<()>) -> Result<bool> {
        use ErrorKind::{Damaged, Device, Limit, NoSpace};
        let mut is_damaged = !self.log.all_mended();
        match outcome {
            Err(error) if !matches!(error.kind, Damaged | Device | Limit | NoSpace) => return Err(error),
            Err(error) => {
                is_damaged |= error.kind != Limit;
                self.log.stopped(&error);
            }
            Ok(()) => {}
        }
        let mut refusal = self.refusal()?;
        if is_damaged && refusal.is_none() {
            self.disk.allow_writes();
            self.refresh()?;
            self.mark_dirty()?;
            refusal = self.refusal()?;
        }
        if let Some(error) = refusal.as_ref().filter(|_| self.log.all_mended()) {
            self.log.left(Kind::Unwritable, None, error);
        }
        Ok(refusal.is_none())
    }

    fn refusal(&mut self) -> Result<Option<Error>> {
        match crate::open::<F, _>(&self.disk, Selector::default(), OpenOptions { write: true, max_transfer: None }) {
            Err(error) if matches!(error.kind, ErrorKind::Interrupted | ErrorKind::Disconnected) => Err(error),
            opened => Ok(opened.err()),
        }
    }
}

/// For what was read a moment ago, and is now something else.
fn changed() -> Error {
    damaged("the device gives different answers for the same place")
}
