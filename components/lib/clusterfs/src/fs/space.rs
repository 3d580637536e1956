//! Giving clusters to streams, and taking them back.

use std::ops::Range;

use usbstack_storage::{Disk, ErrorKind, Result};

use super::ClusterFs;
use super::node::Node;
use crate::heap::Link;
use crate::{Format, Layout, Stream};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// The file's final size: the tightest gap that holds it will do.
    Declared,
    /// More may follow, so it starts in the widest gap.
    Growing,
    /// The clusters are zeroed too.
    Folder,
}

impl<D: Disk, F: Format> ClusterFs<D, F> {
    pub(super) fn free_clusters(&mut self) -> Result<u32> {
        if self.writable {
            return Ok(self.free.total() + self.released.total());
        }
        if self.counted_free.is_none() {
            let mut count = 0;
            self.format.free_runs(&mut self.heap, |run| {
                count += run.end - run.start;
                Ok(())
            })?;
            self.counted_free = Some(count);
        }
        Ok(self.counted_free.unwrap_or(0))
    }

    /// Allocates what `stream` needs to be `size` bytes long, or nothing at all.
    pub(super) fn extend(&mut self, stream: &mut Stream, size: u64, need: Need) -> Result<()> {
        let (mut length, wanted) = (self.heap.geometry.clusters_in(stream.size), self.heap.geometry.clusters_in(size));
        if wanted - length > self.free_clusters()? {
            let (more, free) =
                (size - stream.size, self.heap.geometry.size_of(self.free.total() + self.released.total()));
            return Err(ErrorKind::NoSpace.because(format!("the volume is full: {more} bytes needed, {free} free")));
        }
        if wanted - length > self.free.total() {
            self.commit()?;
        }
        let mut last =
            if (1..wanted).contains(&length) { Some(self.heap.run(*stream, length - 1)?.start) } else { None };
        while length < wanted {
            let run = self.take_run(last, wanted - length, need)?;
            self.attach(stream, last, run.clone())?;
            self.heap.appended(stream.first, length, run.clone());
            length += run.end - run.start;
            last = Some(run.end - 1);
        }
        stream.size = size;
        Ok(())
    }

    pub(super) fn take_run(&mut self, last: Option<u32>, most: u32, need: Need) -> Result<Range<u32>> {
        let adjacent = last.and_then(|last| self.free.around(last + 1));
        let gap = adjacent.or_else(|| self.free.fitting(most).filter(|_| need != Need::Growing));
        let gap = gap.or_else(|| self.free.largest()).expect("the free clusters were counted");
        let run = gap.start..gap.start + most.min(gap.end - gap.start);
        self.heap.store.medium().altered = true;
        self.free.take(run.clone());
        self.format.mark(&mut self.heap, run.clone(), true)?;
        if need == Need::Folder {
            self.heap.store.clear(self.heap.geometry.offset_of(run.start)..self.heap.geometry.offset_of(run.end))?;
        }
        Ok(run)
    }

    /// Puts `run` after the stream's `last` cluster.
    fn attach(&mut self, stream: &mut Stream, last: Option<u32>, run: Range<u32>) -> Result<()> {
        let (table, store) = (self.heap.geometry.table, &mut self.heap.store);
        match last {
            None => (stream.first, stream.layout) = (run.start, F::NEW_LAYOUT),
            Some(last) if stream.layout == Layout::Contiguous && run.start != last + 1 => {
                table.chain(store, stream.first..last + 1)?;
                stream.layout = Layout::Chain;
            }
            Some(_) => {}
        }
        if stream.layout == Layout::Contiguous {
            return Ok(());
        }
        table.chain(store, run.clone())?;
        if stream.layout == Layout::OpenChain && !self.unreachable.contains(&stream.first) {
            // Here the link alone makes the cluster part of the folder, so the cluster must be ready first.
            store.write_allocations()?;
            store.medium().barrier()?;
        }
        last.map_or(Ok(()), |last| table.set(store, last, run.start))
    }

    /// Gives up all but the first `keep` clusters of a stream, which its entry must no longer claim.
    pub(super) fn release(&mut self, stream: Stream, keep: u32) -> Result<()> {
        if keep >= self.heap.geometry.clusters_in(stream.size) {
            return Ok(());
        }
        let cut =
            (keep > 0 && stream.layout != Layout::Contiguous).then(|| self.heap.run(stream, keep - 1)).transpose()?;
        if cut.is_some() {
            // The entry must not outlast the links that its old size needs.
            self.commit()?;
        }
        self.heap.runs(stream, keep, |run| {
            self.released.add(run);
            Ok(())
        })?;
        self.heap.forget(stream.first);
        let table = self.heap.geometry.table;
        cut.map_or(Ok(()), |last| table.set(&mut self.heap.store, last.start, table.width.end_of_chain()))
    }

    /// Gives up the clusters that a file's chain has beyond its size, as cameras leave when they lose power.
    /// The caller rewrites or erases the entry, which then no longer names them.
    pub(super) fn release_spare(&mut self, node: &Node) -> Result<()> {
        let (stream, table) = (node.record.stream, self.heap.geometry.table);
        if self.orphaned.total() == 0 || stream.layout != Layout::Chain {
            return Ok(());
        }
        let last = self.heap.geometry.clusters_in(stream.size).checked_sub(1);
        let last = last.map(|index| self.heap.run(stream, index)).transpose()?.map(|run| run.start);
        let mut link = match last {
            Some(last) => table.follow(&mut self.heap.store, last)?,
            None => self.format.cluster_of_empty_file(&node.set).map_or(Link::End, Link::Next),
        };
        if let (Some(last), Link::Next(_)) = (last, &link) {
            table.set(&mut self.heap.store, last, table.width.end_of_chain())?;
            self.heap.forget(stream.first);
        }
        // The chain may run on into another file, or into a cluster that is free or bad.
        while let Link::Next(cluster) = link
            && self.orphaned.around(cluster).is_some()
        {
            self.heap.store.medium().altered = true;
            if table.get(&mut self.heap.store, cluster)? == table.width.bad_cluster() {
                break;
            }
            link = table.follow(&mut self.heap.store, cluster)?;
            self.orphaned.take(cluster..cluster + 1);
            self.released.add(cluster..cluster + 1);
        }
        Ok(())
    }

    /// Gives up all that an entry owned.
    pub(super) fn release_all(&mut self, node: &Node) -> Result<()> {
        self.release_spare(node)?;
        let stream = self.heap.measured(node.record.stream)?;
        if node.is_folder() {
            self.indexes.forget(stream.first);
        }
        F::attachments(&node.set).into_iter().chain([stream]).try_for_each(|stream| self.release(stream, 0))
    }
}
