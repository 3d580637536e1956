//! Replacing clusters that the device would not write.
//!
//! This runs only between changes, when nobody holds a stream or a place. The copy is on the medium before
//! anything leads to it, and the old cluster is marked bad only after nothing does.

use std::collections::BTreeSet;
use std::ops::Range;

use usbstack_storage::{Disk, EntryId, ErrorKind, Payload, Result};

use super::ClusterFs;
use super::node::{Folder, Node, ROOT, SLOT_SIZE};
use super::space::Need;
use crate::{Format, Layout, Phase, SECTOR, Stream};

const BYTES_PER_COPY: u64 = 1 << 20;

/// The `index`th cluster of a file or folder.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Owned {
    /// First, so that files sort first: moving part of a folder commits their entries.
    in_folder: bool,
    owner: EntryId,
    index: u32,
    cluster: u32,
}

impl<D: Disk, F: Format> ClusterFs<D, F> {
    /// Moves what the device rejected to other clusters. False if there was nothing.
    pub(super) fn replace_bad_clusters(&mut self) -> Result<bool> {
        if self.heap.store.medium().rejected.is_empty() {
            return Ok(false);
        }
        // Each round needs a new bad block, and the medium bounds those.
        while !self.heap.store.medium().rejected.is_empty() {
            self.replace_known_bad_clusters().inspect_err(|error| self.heap.store.medium().stop(error))?;
        }
        self.heap.store.medium().check_sound().map(|()| true)
    }

    fn replace_known_bad_clusters(&mut self) -> Result<()> {
        self.heap.store.medium().barrier()?;
        let (geometry, rejected) = (&self.heap.geometry, &self.heap.store.medium().rejected);
        let bad: Option<BTreeSet<_>> = rejected.within(0..u64::MAX).map(|block| geometry.cluster_at(block)).collect();
        let mut bad = bad.ok_or_else(|| ErrorKind::Device.because("cannot write a block after the last cluster"))?;
        let owned = self.take_owned(&mut bad)?;
        for cluster in bad {
            // Its file is gone already.
            let run = cluster..cluster + 1;
            if self.free.take(run.clone()) || self.released.take(run.clone()) {
                self.format.mark(&mut self.heap, run, true)?;
                self.retired.push(cluster);
            }
            self.forget_rejected(cluster);
        }
        for owned in owned {
            if owned.in_folder { self.move_folder_cluster(&owned) } else { self.move_file_cluster(&owned) }?;
            self.forget_rejected(owned.cluster);
        }
        Ok(())
    }

    /// Takes out of `clusters` those that a file or folder owns. Failures are rare, so this reads every folder
    /// rather than have each write say whose it is.
    fn take_owned(&mut self, clusters: &mut BTreeSet<u32>) -> Result<BTreeSet<Owned>> {
        let (mut owned, mut folders) = (BTreeSet::new(), Vec::new());
        let mut visit = |fs: &mut Self, node: Node, folders: &mut Vec<Folder>| {
            let (stream, mut index) = (fs.heap.measured(node.record.stream)?, 0);
            folders.extend(node.is_folder().then(|| Folder { id: node.id(), stream }));
            if matches!(stream.layout, Layout::Region(_)) {
                return Ok(());
            }
            fs.heap.runs(stream, 0, |run| {
                for cluster in clusters.extract_if(run.clone(), |_| true) {
                    let index = index + (cluster - run.start);
                    owned.insert(Owned { in_folder: node.is_folder(), owner: node.id(), index, cluster });
                }
                index += run.end - run.start;
                Ok(())
            })
        };
        let root = self.load(ROOT)?;
        visit(self, root, &mut folders)?;
        // Each folder has a cluster of its own, unless the device changes its answers.
        for _ in 0..=self.heap.geometry.table.clusters {
            let Some(folder) = folders.pop() else { break };
            self.each_child(folder, |fs, node| visit(fs, node, &mut folders))?;
        }
        Ok(owned)
    }

    fn move_file_cluster(&mut self, bad: &Owned) -> Result<()> {
        let node = self.load(bad.owner)?;
        let (geometry, block) = (&self.heap.geometry, self.heap.store.info.block_size.into());
        let written = node.record.stream.valid.saturating_sub(geometry.size_of(bad.index));
        let (from, length) =
            (geometry.offset_of(bad.cluster), written.min(geometry.size_of(1)).next_multiple_of(block));
        let copied = self.copy_to_good_cluster(Need::Declared, |fs, to| {
            (0..length).step_by(BYTES_PER_COPY as usize).try_for_each(|at| {
                let mut bytes = vec![0; (length - at).min(BYTES_PER_COPY) as usize];
                fs.heap.store.medium().read_exact(from + at, &mut bytes)?;
                fs.heap.store.write_data(to + at, Payload::copy_of(&bytes))
            })
        });
        match copied {
            Ok(new) => {
                let stream = self.relink(node.record.stream, bad, new)?;
                self.save(node, stream)
            }
            // There is no room, or older bytes of the cluster are unreadable. That costs only this file.
            Err(error) => self.heap.store.medium().check_sound().map(|()| self.losses.add(&node, error)),
        }
    }

    fn move_folder_cluster(&mut self, bad: &Owned) -> Result<()> {
        let folder = self.folder(bad.owner)?;
        if !self.can_move(folder, bad.cluster) {
            return Err(ErrorKind::Device.because("the medium is damaged at the start of the root folder"));
        }
        let entries_end = u64::from(self.index(folder)?.end) * SLOT_SIZE;
        let geometry = &self.heap.geometry;
        let used = entries_end.saturating_sub(geometry.size_of(bad.index)).min(geometry.size_of(1));
        let from = geometry.offset_of(bad.cluster);
        let new = self.copy_to_good_cluster(Need::Folder, |fs, to| {
            for at in (0..used).step_by(SECTOR as usize) {
                let sector: [u8; SECTOR as usize] = fs.heap.store.get(from + at)?;
                fs.heap.store.write(Phase::Entries, to + at, &sector[..(used - at).min(SECTOR) as usize])?;
                if fs.heap.store.is_full(Phase::Entries) {
                    fs.commit()?;
                }
            }
            if bad.index == 0 {
                let own = fs.heap.geometry.cluster_at(to).expect("the copy is in a cluster");
                fs.repoint(Stream::new(own, Layout::Contiguous, used), |first| F::set_dot(first, own))?;
            }
            fs.commit()
        })?;
        let stream = self.relink(folder.stream, bad, new)?;
        self.moved.add(bad.cluster, new);
        self.indexes = Default::default();
        self.edit(bad.owner, |set| F::set_stream(set, stream))?;
        if bad.index == 0 {
            let folder = self.folder(bad.owner)?;
            self.each_child(folder, |fs, child| {
                if fs.heap.store.is_full(Phase::Entries) {
                    fs.commit()?;
                }
                if child.is_folder() { fs.point_at_parent(&child, folder) } else { Ok(()) }
            })?;
        }
        Ok(())
    }

    /// The boot sector names the root's first cluster.
    pub(super) fn can_move(&self, folder: Folder, cluster: u32) -> bool {
        folder.id != ROOT || cluster != folder.stream.first
    }

    /// Gives a new cluster that `copy`, given its offset, has filled without meeting a bad block.
    fn copy_to_good_cluster(&mut self, need: Need, mut copy: impl FnMut(&mut Self, u64) -> Result<()>) -> Result<u32> {
        loop {
            if self.free.total() == 0 && self.released.total() > 0 {
                self.commit()?;
            }
            if self.free.total() == 0 {
                return Err(ErrorKind::NoSpace.because("the medium is damaged, and the volume is too full to avoid it"));
            }
            let run = self.take_run(None, 1, need)?;
            let bytes = self.bytes_of(run.start);
            copy(self, bytes.start).inspect_err(|_| self.released.add(run.clone()))?;
            self.heap.store.medium().barrier()?;
            if self.heap.store.medium().rejected.within(bytes).next().is_none() {
                return Ok(run.start);
            }
            self.forget_rejected(run.start);
            self.retired.push(run.start);
        }
    }

    /// Puts `new` in the place of a stream's bad cluster. The caller records the stream in its entry.
    fn relink(&mut self, mut stream: Stream, bad: &Owned, new: u32) -> Result<Stream> {
        let previous = bad.index.checked_sub(1).map(|index| self.heap.run(stream, index)).transpose()?;
        self.heap.forget(stream.first);
        let (geometry, store) = (&self.heap.geometry, &mut self.heap.store);
        let table = geometry.table;
        if stream.layout == Layout::Contiguous {
            table.chain(store, stream.first..stream.first + geometry.clusters_in(stream.size))?;
            stream.layout = Layout::Chain;
        }
        let next = table.get(store, bad.cluster)?;
        table.set(store, new, next)?;
        store.write_allocations()?;
        store.medium().barrier()?;
        match previous {
            Some(previous) => table.set(store, previous.start, new)?,
            None => stream.first = new,
        }
        self.retired.push(bad.cluster);
        Ok(stream)
    }

    /// Part of a commit, after the entries. On exFAT the clusters also stay in use in the bitmap (section 7.1.5).
    pub(super) fn mark_retired_bad(&mut self) -> Result<()> {
        let table = self.heap.geometry.table;
        let mut retired = std::mem::take(&mut self.retired).into_iter();
        retired.try_for_each(|cluster| table.set(&mut self.heap.store, cluster, table.width.bad_cluster()))
    }

    fn bytes_of(&self, cluster: u32) -> Range<u64> {
        self.heap.geometry.offset_of(cluster)..self.heap.geometry.offset_of(cluster + 1)
    }

    fn forget_rejected(&mut self, cluster: u32) {
        let bytes = self.bytes_of(cluster);
        self.heap.store.medium().rejected.remove(bytes);
    }
}
