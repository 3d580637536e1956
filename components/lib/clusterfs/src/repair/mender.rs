//! A volume under repair.

use std::collections::BTreeSet;

use usbstack_storage::{Disk, ErrorKind, Result};

use super::log::Log;
use super::{ClusterSet, Mend, Runs, SharedDisk, changed};
use crate::{Geometry, Heap, Phase, Store, UpCase};

/// Steps of work between visits to the device. A host stops a component that only computes.
const STEPS_PER_TOUCH: u64 = 1 << 18;
/// Steps over what was seen before, in one pass. Cross-links could otherwise make the time quadratic.
const MAX_REPEATED_STEPS: u64 = 1 << 25;

pub struct Mender<D, F> {
    pub format: F,
    pub heap: Heap<SharedDisk<D>>,
    /// The way past the heap's cache.
    pub disk: SharedDisk<D>,
    pub log: Log,
    pub up_case: UpCase,
    /// The clusters of files, folders and tables.
    pub owned: ClusterSet,
    /// The clusters that the volume marks as not free.
    pub used: ClusterSet,
    /// The volume's own marks are gone, so any cluster may hold something.
    pub marks_are_lost: bool,
    /// By the volume's marks, before any change.
    pub free_at_start: u32,
    /// The clusters of the volume's own tables.
    pub tables: Runs,
    pub(super) was_dirty: bool,
    /// The parts of the allocation table whose copies differ, or will.
    pub(super) stale_parts: BTreeSet<u64>,
    pub(super) copies_differed: bool,
    pub(super) next_free: u32,
    pub(super) allowance: Option<super::space::Allowance>,
    pub(super) moved_folders: usize,
    steps: u64,
    repeated_steps: u64,
}

impl<D: Disk, F: Mend> Mender<D, F> {
    pub(super) fn new(disk: SharedDisk<D>) -> Result<Self> {
        let mut store = Store::new(disk.clone())?;
        let (mut format, geometry) = F::recognize(&mut store)?.ok_or_else(changed)?;
        if geometry.sector_size < store.info.block_size {
            let (sector, block) = (geometry.sector_size, store.info.block_size);
            let message = format!("cannot write a volume of {sector}-byte sectors to {block}-byte blocks");
            return Err(ErrorKind::Unsupported.because(message));
        }
        store.start_rescue(&geometry);
        let mut heap = Heap::new(store, geometry);
        let summary = format.survey(&mut heap)?;
        summary.damage.filter(|error| error.kind == ErrorKind::Unsupported).map_or(Ok(()), Err)?;
        let mut mender = Self {
            format,
            heap,
            disk,
            log: Log::default(),
            up_case: UpCase::recommended(),
            owned: ClusterSet::default(),
            used: ClusterSet::default(),
            marks_are_lost: false,
            free_at_start: 0,
            tables: Runs::default(),
            was_dirty: summary.dirty,
            stale_parts: BTreeSet::new(),
            copies_differed: false,
            next_free: 0,
            allowance: None,
            moved_folders: 0,
            steps: 0,
            repeated_steps: 0,
        };
        mender.refresh().map(|()| mender)
    }

    /// Empties the cache, changes included. Call it after writing metadata past the cache.
    pub fn refresh(&mut self) -> Result<()> {
        self.heap.store = Store::new(self.disk.clone())?;
        // The table's other copies are written last: until then they may know links that the first has lost.
        self.heap.store.prepare_to_write(self.heap.geometry.dirty_flag, Vec::new());
        Ok(())
    }

    /// Call this before writing past the cache.
    pub fn mark_dirty(&mut self) -> Result<()> {
        self.heap.store.set_flag(true)
    }

    /// Puts all changes on the medium: first clusters and their links, then the entries that name them.
    pub fn commit(&mut self) -> Result<()> {
        self.disk.flush()?;
        for phase in [Phase::Table, Phase::Bitmap, Phase::Entries, Phase::Summary] {
            self.heap.store.write_out(phase)?;
            self.heap.store.medium().barrier()?;
        }
        Ok(())
    }

    /// Whether `other` puts everything where the boot sector in use does.
    pub fn has_layout(&self, other: &Geometry) -> bool {
        let layout = |g: &Geometry| (g.cluster_size, g.heap_offset, g.table.offset, g.table.clusters, g.root);
        layout(other) == layout(&self.heap.geometry)
    }

    pub(super) fn step(&mut self, steps: u64) -> Result<()> {
        self.steps += steps;
        if self.steps >= STEPS_PER_TOUCH {
            self.steps = 0;
            self.disk.touch()?;
        }
        Ok(())
    }

    pub(super) fn start_pass(&mut self) {
        self.repeated_steps = 0;
    }

    pub(super) fn repeat(&mut self, steps: u64) -> Result<()> {
        self.repeated_steps += steps;
        if self.repeated_steps > MAX_REPEATED_STEPS {
            return Err(ErrorKind::Limit.because("the same clusters belong to too many files and folders"));
        }
        Ok(())
    }
}
