//! Taking free clusters, and copying into them.

use std::ops::Range;

use usbstack_storage::{Disk, ErrorKind, Result};

use super::{Kind, Mend, Mender, Runs, counted};
use crate::{Layout, SECTOR, Stream, Width};

const BYTES_PER_COPY: u64 = 1 << 20;
/// For one copy, which starts again after each.
const MAX_BAD_CLUSTERS: usize = 32;
/// Folders that share subfolders can stand for exponentially many files. So one repair makes at most this many
/// copies, of at most so many times the clusters that were in use, or else this many bytes.
const MAX_COPIES: u32 = 100_000;
const MAX_GROWTH: u32 = 8;
const ALWAYS_ALLOWED: u64 = 64 << 20;

/// What may still be copied.
pub struct Allowance {
    copies: u32,
    clusters: u32,
}

impl<D: Disk, F: Mend> Mender<D, F> {
    pub fn free_clusters(&self) -> u32 {
        self.heap.geometry.table.clusters - self.used.count()
    }

    /// Sets `used` from the volume's own marks.
    pub fn load_marks(&mut self) -> Result<()> {
        let used = &mut self.used;
        used.insert(self.heap.geometry.table.all_clusters())?;
        self.format.free_runs(&mut self.heap, |run| used.remove(run))?;
        self.free_at_start = self.free_clusters();
        Ok(())
    }

    /// Marks every cluster that has an owner as in use. On FAT that is done when its chain is mended.
    pub fn mark_owned(&mut self) -> Result<()> {
        let (all, mut count) = (self.heap.geometry.table.all_clusters(), 0);
        let mut from = all.start;
        loop {
            let Some(mut run) = self.owned.runs(from..all.end).next() else { break };
            from = run.end;
            loop {
                self.step(1)?;
                let Some(gap) = self.used.gaps(run.clone()).next() else { break };
                (run.start, count) = (gap.end, count + (gap.end - gap.start));
                self.format.mark(&mut self.heap, gap.clone(), true)?;
                self.used.insert(gap)?;
            }
        }
        if count > 0 && self.heap.geometry.table.width == Width::Exfat {
            self.commit()?;
            let message = format!("the bitmap called {} free that files or folders hold", counted(count, "cluster"));
            self.log.mended(Kind::Bitmap, None, format_args!("{message}; it is corrected"));
        }
        Ok(())
    }

    /// The next free clusters, which are then ours. The volume's marks are left to the caller.
    pub fn take(&mut self, count: u32, in_one_piece: bool) -> Result<Runs> {
        let (all, free) = (self.heap.geometry.table.all_clusters(), self.free_clusters());
        if self.next_free == 0 {
            // Volumes fill from the start, so that is where unmarked clusters are most likely to hold something.
            self.next_free = all.start + if self.marks_are_lost { (all.end - all.start) / 2 } else { 0 };
        }
        let mut runs = Runs::default();
        let gaps = self.used.gaps(self.next_free..all.end).chain(self.used.gaps(all.start..self.next_free));
        for gap in
            gaps.take_while(|_| (1..=free).contains(&count)).filter(|gap| !in_one_piece || gap.end - gap.start >= count)
        {
            let end = gap.end.min(gap.start.saturating_add(count - runs.length()));
            runs.push(gap.start..end)?;
            if runs.length() == count {
                self.next_free = end;
                break;
            }
        }
        if runs.length() < count {
            let [needed, free] = [count, free].map(|clusters| self.heap.geometry.size_of(clusters));
            return Err(ErrorKind::NoSpace.because(format!("that needs {needed} bytes, and {free} are free")));
        }
        runs.add_to(&mut self.used)?;
        runs.add_to(&mut self.owned).map(|()| runs)
    }

    /// Marks clusters as in use, and makes a chain of them.
    pub fn enchain(&mut self, runs: &Runs) -> Result<()> {
        runs.iter().try_for_each(|run| self.format.mark(&mut self.heap, run, true))?;
        self.link(runs)
    }

    /// A zeroed cluster that is a chain of its own.
    pub(super) fn folder_cluster(&mut self) -> Result<Runs> {
        let size = self.heap.geometry.size_of(1);
        let runs = self.take_filled(1, size, true, |_, _, length| Ok(vec![0; length as usize]))?;
        self.enchain(&runs).map(|()| runs)
    }

    /// Gives a stream `length` clusters: the first `keep` of `old`, and then new ones with the same bytes.
    /// If that changes the stream, the caller must record it in the entry.
    pub(super) fn relocate(
        &mut self,
        stream: Stream,
        old: &Runs,
        mut keep: u32,
        length: u32,
        is_folder: bool,
    ) -> Result<(Stream, Runs)> {
        while keep > 1 && self.link_can_tear(old.at(keep - 1).start) {
            keep -= 1;
        }
        self.allow_copy(length - keep)?;
        let (geometry, written) = (&self.heap.geometry, if is_folder { u64::MAX } else { stream.valid });
        let end = written.min(geometry.size_of(length.min(old.length()))).next_multiple_of(geometry.sector_size.into());
        let start = geometry.size_of(keep);
        let fresh = self.take_filled(length - keep, end.saturating_sub(start), is_folder, |mender, offset, most| {
            let source = mender.extent_at(old, start + offset);
            mender.disk.get(source.start, most.min(source.end - source.start) as usize)
        })?;
        let mut runs = old.clone();
        runs.truncate(keep);
        runs.append(&fresh)?;
        self.enchain(&fresh)?;
        self.commit()?;
        self.link(&runs)?;
        self.commit()?;
        let layout = if stream.layout == Layout::Contiguous { Layout::Chain } else { stream.layout };
        Ok((Stream { first: runs.first(), layout, ..stream }, runs))
    }

    /// Some of FAT12's links lie across two sectors.
    fn link_can_tear(&self, cluster: u32) -> bool {
        self.heap.geometry.table.width == Width::Fat12 && u64::from(cluster) * 3 / 2 % SECTOR == SECTOR - 1
    }

    fn allow_copy(&mut self, clusters: u32) -> Result<()> {
        let most = self.owned.count().saturating_mul(MAX_GROWTH).max(self.heap.geometry.clusters_in(ALWAYS_ALLOWED));
        let allowance = self.allowance.get_or_insert(Allowance { copies: MAX_COPIES, clusters: most });
        if clusters > self.heap.geometry.table.clusters - self.used.count() {
            // This fails for lack of room, and so costs nothing.
            return Ok(());
        }
        let left = allowance.copies.checked_sub(1).zip(allowance.clusters.checked_sub(clusters));
        let too_much = || ErrorKind::Limit.because("so much is cross-linked that the copies could fill the volume");
        (allowance.copies, allowance.clusters) = left.ok_or_else(too_much)?;
        Ok(())
    }

    /// The bytes of the disk from `offset` in these clusters to the end of a run.
    pub(super) fn extent_at(&self, runs: &Runs, offset: u64) -> Range<u64> {
        let (geometry, size) = (&self.heap.geometry, self.heap.geometry.size_of(1));
        let run = runs.at((offset / size) as u32);
        geometry.offset_of(run.start) + offset % size..geometry.offset_of(run.end)
    }

    /// Takes clusters and writes their first `size` bytes. `source` gives those at an offset, up to a length.
    fn take_filled(
        &mut self,
        count: u32,
        size: u64,
        is_folder: bool,
        mut source: impl FnMut(&mut Self, u64, u64) -> Result<Vec<u8>>,
    ) -> Result<Runs> {
        for _ in 0..MAX_BAD_CLUSTERS {
            let runs = self.take(count, false)?;
            self.commit()?;
            self.mark_dirty()?;
            let (mut offset, mut outcome) = (0, Ok(None));
            while offset < size && matches!(outcome, Ok(None)) {
                let target = self.extent_at(&runs, offset);
                let most = BYTES_PER_COPY.min(size - offset).min(target.end - target.start);
                outcome = source(self, offset, most).and_then(|bytes| {
                    offset += bytes.len() as u64;
                    self.put_or_find_bad(target.start, &bytes, is_folder)
                });
            }
            if is_folder {
                self.refresh()?;
            }
            if matches!(outcome, Ok(None)) {
                return Ok(runs);
            }
            runs.iter().try_for_each(|run| self.used.remove(run.clone()).and(self.owned.remove(run)))?;
            outcome?.into_iter().try_for_each(|cluster| self.mark_bad(cluster))?;
        }
        Err(ErrorKind::Limit.because(format!("{MAX_BAD_CLUSTERS} free clusters in a row could not be written")))
    }

    /// Gives the first cluster that the device refuses, if there is one.
    fn put_or_find_bad(&mut self, offset: u64, bytes: &[u8], is_folder: bool) -> Result<Option<u32>> {
        if self.disk.try_put(offset, bytes, is_folder)? {
            return Ok(None);
        }
        let size = bytes.len().min(self.heap.geometry.cluster_size as usize);
        for (offset, part) in (offset..).step_by(size).zip(bytes.chunks(size)) {
            if !self.disk.try_put(offset, part, is_folder)? {
                return Ok(self.heap.geometry.cluster_at(offset));
            }
        }
        Ok(None)
    }

    fn mark_bad(&mut self, cluster: u32) -> Result<()> {
        self.set_link(cluster, self.bad_mark())?;
        self.format.mark(&mut self.heap, cluster..cluster + 1, true)?;
        self.used.insert(cluster..cluster + 1)?;
        self.commit()?;
        self.log.mended(
            Kind::BadCluster,
            None,
            format_args!("free cluster {cluster} takes no writes; it is marked as bad"),
        );
        Ok(())
    }
}
