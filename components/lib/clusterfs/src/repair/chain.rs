//! Following and writing chains.

use std::collections::BTreeMap;
use std::ops::Range;

use usbstack_storage::{Disk, ErrorKind, Result};

use super::{ClusterSet, Mend, Mender};
use crate::heap::Link;
use crate::{Layout, MAX_FOLDER_SIZE, Stream, Table, Width};

/// The pieces of one file or folder: enough for 4 GiB in clusters of 4 KiB, no two of them adjacent.
pub const MAX_RUNS: usize = 1 << 20;
/// Working through a run of this many clusters in a set takes about as long as one link.
const CLUSTERS_PER_STEP: u32 = 4096;

/// Clusters in order.
#[derive(Clone, Default)]
pub struct Runs {
    /// Each run, after the number of clusters before it.
    runs: Vec<(u32, Range<u32>)>,
    length: u32,
}

impl From<Range<u32>> for Runs {
    fn from(run: Range<u32>) -> Self {
        Self { length: run.end - run.start, runs: vec![(0, run)] }
    }
}

impl Runs {
    /// In clusters.
    pub fn length(&self) -> u32 {
        self.length
    }

    pub fn pieces(&self) -> usize {
        self.runs.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = Range<u32>> {
        self.runs.iter().map(|(_, run)| run.clone())
    }

    /// 0 if there is none.
    pub fn first(&self) -> u32 {
        self.runs.first().map_or(0, |(_, run)| run.start)
    }

    /// The `index`th cluster, and those that follow it without a gap.
    pub fn at(&self, index: u32) -> Range<u32> {
        let (before, run) = &self.runs[self.runs.partition_point(|&(before, _)| before <= index) - 1];
        run.start + (index - before)..run.end
    }

    /// How many come before the first that is in `set`.
    pub fn before(&self, set: &ClusterSet) -> Option<u32> {
        self.runs.iter().find_map(|(before, run)| Some(before + (set.first_in(run.clone())? - run.start)))
    }

    pub(super) fn before_leaving(&self, set: &ClusterSet) -> Option<u32> {
        self.runs.iter().find_map(|(before, run)| Some(before + (set.first_out(run.clone())? - run.start)))
    }

    pub fn push(&mut self, run: Range<u32>) -> Result<()> {
        let before = self.length;
        self.length += run.end - run.start;
        match self.runs.last_mut() {
            Some((_, last)) if last.end == run.start => last.end = run.end,
            _ => self.runs.push((before, run)),
        }
        if self.runs.len() > MAX_RUNS {
            return Err(ErrorKind::Limit.because(format!("a file or folder is in more than {MAX_RUNS} pieces")));
        }
        Ok(())
    }

    pub fn append(&mut self, other: &Self) -> Result<()> {
        other.iter().try_for_each(|run| self.push(run))
    }

    pub fn add_to(&self, set: &mut ClusterSet) -> Result<()> {
        self.iter().try_for_each(|run| set.insert(run))
    }

    pub(super) fn truncate(&mut self, length: u32) {
        self.length = self.length.min(length);
        self.runs.truncate(self.runs.partition_point(|&(before, _)| before < length));
        if let Some((before, run)) = self.runs.last_mut() {
            run.end = run.start + (self.length - *before);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Sound,
    /// It ends as a chain should, but too soon.
    Short,
    /// It goes on after the last cluster that is needed.
    Long,
    Broken,
    Loop,
    /// Its last cluster is marked as bad.
    Bad,
}

/// The clusters that a stream reaches. They include all that the driver reads of it.
pub struct Trace {
    pub runs: Runs,
    pub ending: Ending,
    /// A link that the first table lacks was taken from a copy.
    pub borrowed: bool,
}

impl Trace {
    pub fn is_sound(&self) -> bool {
        self.ending == Ending::Sound && !self.borrowed
    }
}

impl<D: Disk, F: Mend> Mender<D, F> {
    pub fn trace(&mut self, stream: Stream) -> Result<Trace> {
        let (geometry, first) = (&self.heap.geometry, stream.first);
        let all = geometry.table.all_clusters();
        let wanted =
            geometry.clusters_in(if stream.layout == Layout::OpenChain { MAX_FOLDER_SIZE } else { stream.size });
        let plain = |runs, ending| Ok(Trace { runs, ending, borrowed: false });
        match stream.layout {
            _ if wanted == 0 => plain(Runs::default(), Ending::Sound),
            Layout::Region(_) => plain(Runs::default(), Ending::Sound),
            _ if !all.contains(&first) || stream.size > geometry.capacity() => plain(Runs::default(), Ending::Broken),
            Layout::Contiguous => {
                let length = wanted.min(all.end - first);
                self.step((length / CLUSTERS_PER_STEP).into())?;
                plain((first..first + length).into(), if length == wanted { Ending::Sound } else { Ending::Broken })
            }
            Layout::Chain => self.follow(first, wanted, false),
            Layout::OpenChain => self.follow(first, wanted, true),
        }
    }

    fn follow(&mut self, first: u32, wanted: u32, may_end_sooner: bool) -> Result<Trace> {
        let (mut runs, mut borrowed) = (Runs::default(), false);
        // The ends of earlier runs by their starts, and the next of them that the current run would meet.
        let (mut earlier, mut obstacle) = (BTreeMap::<u32, u32>::new(), u32::MAX);
        let mut run = first..first + 1;
        let ending = loop {
            self.step(1)?;
            let (cluster, is_last) = (run.end - 1, runs.length + (run.end - run.start) == wanted);
            let mut link = self.link_after(cluster)?;
            if matches!(link, Link::Broken) && self.is_bad(cluster)? {
                break Ending::Bad;
            }
            let is_faulty = |link: &Link| match *link {
                Link::Broken => true,
                Link::End => !may_end_sooner,
                Link::Next(next) if next == run.end => next == obstacle,
                Link::Next(next) => {
                    run.contains(&next) || earlier.range(..=next).next_back().is_some_and(|(_, &end)| next < end)
                }
            };
            if !is_last && is_faulty(&link) {
                let spare = self.link_in_a_copy(cluster)?;
                if !is_faulty(&spare) {
                    (link, borrowed) = (spare, true);
                }
            }
            match link {
                Link::End => break if is_last || may_end_sooner { Ending::Sound } else { Ending::Short },
                Link::Broken => break Ending::Broken,
                Link::Next(next) if next == run.end && next != obstacle && !is_last => run.end += 1,
                Link::Next(next) => {
                    earlier.insert(run.start, run.end);
                    if earlier.range(..=next).next_back().is_some_and(|(_, &end)| next < end) {
                        break Ending::Loop;
                    } else if is_last {
                        break Ending::Long;
                    }
                    obstacle = earlier.range(next..).next().map_or(u32::MAX, |(&start, _)| start);
                    runs.push(std::mem::replace(&mut run, next..next + 1))?;
                }
            }
        };
        runs.push(run).map(|()| Trace { runs, ending, borrowed })
    }

    /// The driver takes any of FAT's eight end marks, but exFAT has only the last (section 4.1.3).
    fn link_after(&mut self, cluster: u32) -> Result<Link> {
        let (table, store) = (self.heap.geometry.table, &mut self.heap.store);
        Ok(match table.follow(store, cluster)? {
            Link::End if table.width == Width::Exfat && table.get(store, cluster)? != u32::MAX => Link::Broken,
            link => link,
        })
    }

    fn link_in_a_copy(&mut self, cluster: u32) -> Result<Link> {
        let table = self.heap.geometry.table;
        for distance in &self.heap.geometry.mirrors {
            match (Table { offset: table.offset + distance, ..table }).follow(&mut self.heap.store, cluster) {
                Ok(Link::Broken) => {}
                Err(error) if error.kind == ErrorKind::Device => {}
                link => return link,
            }
        }
        Ok(Link::Broken)
    }

    pub(super) fn bad_mark(&self) -> u32 {
        self.heap.geometry.table.width.end_of_chain() - 8
    }

    pub(super) fn is_bad(&mut self, cluster: u32) -> Result<bool> {
        Ok(self.heap.geometry.table.get(&mut self.heap.store, cluster)? == self.bad_mark())
    }

    /// Charges for a stream whose clusters were seen before.
    pub(super) fn retraced(&mut self, stream: Stream, clusters: u32) -> Result<()> {
        let steps = if stream.layout == Layout::Contiguous { clusters / CLUSTERS_PER_STEP } else { clusters };
        self.repeat(1 + u64::from(steps))
    }

    /// Sets an entry of the table.
    pub fn set_link(&mut self, cluster: u32, value: u32) -> Result<()> {
        let table = self.heap.geometry.table;
        self.step(1)?;
        if table.get(&mut self.heap.store, cluster)? != value {
            self.outdate_copies(cluster);
            table.set(&mut self.heap.store, cluster, value)?;
        }
        Ok(())
    }

    /// Makes the table hold just this chain for these clusters.
    pub fn link(&mut self, runs: &Runs) -> Result<()> {
        let mut clusters = runs.iter().flatten().peekable();
        while let Some(cluster) = clusters.next() {
            let table = self.heap.geometry.table;
            match clusters.peek() {
                Some(&next) => self.set_link(cluster, next)?,
                None if matches!(self.link_after(cluster)?, Link::End) => {}
                None => self.set_link(cluster, table.width.end_of_chain())?,
            }
        }
        Ok(())
    }
}
