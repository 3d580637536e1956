//! The cluster heap: where each byte of a file or folder lies.

mod chain;
mod table;

use std::collections::BTreeMap;
use std::ops::Range;

use chain::{Chain, Ending};
pub(crate) use table::Link;
pub use table::{Table, Width};
use usbstack_storage::{Disk, Result};

use crate::{Store, damaged};

pub const FIRST_CLUSTER: u32 = 2;

/// exFAT's limit (section 6.2.3), and far above FAT's.
pub const MAX_FOLDER_SIZE: u64 = 256 << 20;
/// Of all mapped chains together: 3 MiB.
const MAX_MAPPED_RUNS: usize = 256 << 10;
/// What a map costs before its runs, counted in runs.
const MAP_OVERHEAD: usize = 16;
/// In clusters. Following so few links each time costs less than a map.
const LONGEST_UNMAPPED: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Adjacent clusters, which the table knows nothing of.
    Contiguous,
    Chain,
    /// A folder whose size is recorded only by where its chain ends.
    OpenChain,
    /// The root of FAT12 and FAT16, at this offset before the heap.
    Region(u64),
}

/// The content of a file or folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream {
    /// 0 if it has no clusters.
    pub first: u32,
    pub layout: Layout,
    pub size: u64,
    /// The bytes after these were never written, and read as zeros.
    pub valid: u64,
}

impl Stream {
    pub fn new(first: u32, layout: Layout, size: u64) -> Self {
        Self { first, layout, size, valid: size }
    }
}

pub struct Geometry {
    pub sector_size: u32,
    pub cluster_size: u32,
    pub heap_offset: u64,
    pub table: Table,
    /// How far each further copy of the table lies from the first.
    pub mirrors: Vec<u64>,
    pub root: Stream,
    /// The offset and mask of the bit that marks the volume dirty.
    pub dirty_flag: (u64, u8),
}

impl Geometry {
    pub fn capacity(&self) -> u64 {
        self.size_of(self.table.clusters)
    }

    pub fn size_of(&self, clusters: u32) -> u64 {
        u64::from(clusters) * u64::from(self.cluster_size)
    }

    pub fn clusters_in(&self, size: u64) -> u32 {
        size.div_ceil(self.cluster_size.into()).try_into().unwrap_or(u32::MAX)
    }

    pub fn offset_of(&self, cluster: u32) -> u64 {
        self.heap_offset + self.size_of(cluster - FIRST_CLUSTER)
    }

    /// The bytes from `offset`, which lies in the heap, until the next cluster starts.
    pub(crate) fn rest_of_cluster(&self, offset: u64) -> u64 {
        let in_heap = offset - self.heap_offset;
        in_heap.next_multiple_of(self.cluster_size.into()) - in_heap
    }

    pub(crate) fn cluster_at(&self, offset: u64) -> Option<u32> {
        let index = u32::try_from(offset.checked_sub(self.heap_offset)? / u64::from(self.cluster_size)).ok()?;
        (index < self.table.clusters).then(|| FIRST_CLUSTER + index)
    }
}

pub struct Heap<D> {
    pub store: Store<D>,
    pub geometry: Geometry,
    /// By first cluster.
    chains: BTreeMap<u32, Chain>,
    mapped_runs: usize,
}

impl<D: Disk> Heap<D> {
    pub(crate) fn new(store: Store<D>, geometry: Geometry) -> Self {
        Self { store, geometry, chains: BTreeMap::new(), mapped_runs: 0 }
    }

    /// The bytes of the disk that hold `stream` from `offset` to the end of a run of adjacent clusters. Never empty.
    pub fn extent(&mut self, stream: Stream, offset: u64) -> Result<Range<u64>> {
        let extent = if let Layout::Region(start) = stream.layout {
            start + offset..start + stream.size
        } else {
            let size = u64::from(self.geometry.cluster_size);
            let run = self.run(stream, (offset / size).try_into().unwrap_or(u32::MAX))?;
            self.geometry.offset_of(run.start) + offset % size..self.geometry.offset_of(run.end)
        };
        self.store.check(extent.start, 1)?;
        Ok(extent.start..extent.end.min(self.store.info.size))
    }

    /// Reads metadata, and fetches up to `ahead` bytes of the stream in all if it must go to the disk.
    pub fn read(&mut self, stream: Stream, mut offset: u64, mut buffer: &mut [u8], ahead: u64) -> Result<()> {
        while !buffer.is_empty() {
            let extent = self.extent(stream, offset)?;
            let (part, rest) = buffer.split_at_mut((extent.end - extent.start).min(buffer.len() as u64) as usize);
            self.store.read(extent.start, part, extent.end.min(extent.start + ahead))?;
            offset += part.len() as u64;
            buffer = rest;
        }
        Ok(())
    }

    /// The stream's `index`th cluster, and those of the stream that follow it without a gap.
    pub(crate) fn run(&mut self, stream: Stream, index: u32) -> Result<Range<u32>> {
        let (first, count) = (stream.first, self.geometry.clusters_in(stream.size));
        let too_short = || damaged(format!("the clusters from {first} end before their file or folder does"));
        let heap_end = self.check_cluster(first)?.end;
        if stream.layout == Layout::Contiguous || count <= 1 || self.is_short_run(first, count)? {
            let run = first.saturating_add(index)..first.saturating_add(count).min(heap_end);
            return if run.is_empty() { Err(too_short()) } else { Ok(run) };
        }
        self.map(first, count)?;
        let chain = &self.chains[&first];
        if index >= chain.length.min(count) {
            return Err(if let Ending::Fault(fault) = &chain.ending { fault.clone() } else { too_short() });
        }
        let run = chain.run(&self.geometry.table, &mut self.store, index)?;
        Ok(run.start..run.start + (run.end - run.start).min(count - index))
    }

    /// Whether a chain starts with `count` adjacent clusters and is too short to map.
    fn is_short_run(&mut self, first: u32, count: u32) -> Result<bool> {
        if count > LONGEST_UNMAPPED || self.store.is_rescuing() {
            return Ok(false);
        }
        for cluster in first..first.saturating_add(count - 1) {
            if !matches!(self.geometry.table.follow(&mut self.store, cluster)?, Link::Next(next) if next == cluster + 1)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Visits the runs that make up a stream, from its `index`th cluster on.
    pub(crate) fn runs(
        &mut self,
        stream: Stream,
        mut index: u32,
        mut visit: impl FnMut(Range<u32>) -> Result<()>,
    ) -> Result<()> {
        while index < self.geometry.clusters_in(stream.size) {
            let run = self.run(stream, index)?;
            index += run.end - run.start;
            visit(run)?;
        }
        Ok(())
    }

    /// The stream with the size of all its clusters, which is a folder's real size whatever its entry says.
    /// An open chain that is damaged gets a cluster more, so that reading on meets the fault.
    pub(crate) fn measured(&mut self, stream: Stream) -> Result<Stream> {
        match stream.layout {
            Layout::OpenChain => {}
            Layout::Region(_) => return Ok(stream),
            _ => return Ok(Stream { size: self.geometry.size_of(self.geometry.clusters_in(stream.size)), ..stream }),
        }
        self.check_cluster(stream.first)?;
        self.map(stream.first, self.geometry.clusters_in(MAX_FOLDER_SIZE))?;
        let chain = &self.chains[&stream.first];
        let clusters = chain.length.saturating_add(matches!(chain.ending, Ending::Fault(_)).into());
        Ok(Stream::new(stream.first, stream.layout, self.geometry.size_of(clusters).min(MAX_FOLDER_SIZE)))
    }

    fn check_cluster(&self, cluster: u32) -> Result<Range<u32>> {
        let all = self.geometry.table.all_clusters();
        if all.contains(&cluster) { Ok(all) } else { Err(damaged(format!("there is no cluster {cluster}"))) }
    }

    fn map(&mut self, first: u32, wanted: u32) -> Result<()> {
        if self
            .chains
            .get(&first)
            .is_some_and(|chain| chain.length >= wanted || !matches!(chain.ending, Ending::NotWalked))
        {
            return Ok(());
        }
        self.forget(first);
        let chain =
            Chain::walk(&self.geometry.table, &mut self.store, first, wanted.min(self.geometry.table.clusters))?;
        self.remember(first, chain);
        Ok(())
    }

    fn remember(&mut self, first: u32, chain: Chain) {
        if self.mapped_runs > MAX_MAPPED_RUNS {
            self.chains.clear();
            self.mapped_runs = 0;
        }
        self.mapped_runs += MAP_OVERHEAD + chain.runs_kept();
        self.chains.insert(first, chain);
    }

    /// Call this when a chain is cut or freed.
    pub(crate) fn forget(&mut self, first: u32) -> Option<Chain> {
        self.chains.remove(&first).inspect(|chain| self.mapped_runs -= MAP_OVERHEAD + chain.runs_kept())
    }

    /// Call this when `run` has been linked to a chain of `length` clusters.
    pub(crate) fn appended(&mut self, first: u32, length: u32, run: Range<u32>) {
        if let Some(mut chain) = self.forget(first).filter(|c| c.length == length && matches!(c.ending, Ending::End)) {
            chain.push(run);
            self.remember(first, chain);
        }
    }
}
