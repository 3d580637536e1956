//! The check before writing. On a volume whose tables are wrong, a write can destroy a file that it never names.

use usbstack_fs_common::place;
use usbstack_storage::{Disk, Error, ErrorKind, Result};

use super::ClusterFs;
use super::node::{Folder, ROOT};
use crate::gaps::Gaps;
use crate::{Format, Heap, Layout, Stream, damaged};

/// Separate pieces of free space: about 14 MiB. A well-used stick has thousands.
const MAX_GAPS: usize = 400_000;

fn check_count(gaps: &Gaps) -> Result<()> {
    if gaps.count() > MAX_GAPS {
        return Err(ErrorKind::Limit.because(format!("cannot write: the volume is in more than {MAX_GAPS} pieces")));
    }
    Ok(())
}

/// Takes a stream's clusters out of `unowned`.
fn claim<D: Disk>(heap: &mut Heap<D>, unowned: &mut Gaps, stream: Stream) -> Result<()> {
    if matches!(stream.layout, Layout::Region(_)) {
        return Ok(());
    }
    heap.runs(stream, 0, |run| {
        if !unowned.take(run.clone()) {
            return Err(damaged(format!("one of clusters {} to {} has two owners", run.start, run.end - 1)));
        }
        check_count(unowned)
    })
}

impl<D: Disk, F: Format> ClusterFs<D, F> {
    fn shortfall(&self) -> Option<Error> {
        let (geometry, disk) = (&self.heap.geometry, &self.heap.store.info);
        let (needed, size) = (geometry.heap_offset + geometry.capacity(), disk.size);
        let place = if disk.id.partition == 0 { "disk or image" } else { "partition" };
        (needed > size).then(|| {
            ErrorKind::Damaged.because(format!(
                "the {place} is too short: it has {size} bytes, and its volume needs {needed}; \
                 what is there can be read, but not written"
            ))
        })
    }

    /// Tells a reader of the damage that would make a writer refuse the volume.
    pub(crate) fn warn_of_damage(&self) {
        let place = place(self.heap.store.info.id);
        if let Some(error) = self.shortfall() {
            log::warn!("{place}: {error}");
        }
        if let Some(error) = self.summary.damage.as_ref().filter(|error| error.kind != ErrorKind::Unsupported) {
            log::warn!("{place}: {error}; it can still be read");
        }
    }

    pub(crate) fn into_writable(mut self) -> Result<Self> {
        let (geometry, block_size) = (&self.heap.geometry, self.heap.store.info.block_size);
        if geometry.sector_size < block_size {
            let sector_size = geometry.sector_size;
            let message = format!("cannot write a volume of {sector_size}-byte sectors to {block_size}-byte blocks");
            return Err(ErrorKind::Unsupported.because(message));
        }
        if let Some(error) = self.shortfall() {
            return Err(error);
        }
        let repair = "it can be read, but it needs repair before it takes writes";
        if self.summary.dirty {
            return Err(ErrorKind::ReadOnly.because(format!("the volume was not cleanly unmounted; {repair}")));
        }
        self.heap.store.prepare_to_write(geometry.dirty_flag, geometry.mirrors.clone());
        self.heap.store.medium().allow_relocation(geometry);
        match self.audit() {
            Ok((free, orphaned)) => Ok(Self { free, orphaned, writable: true, ..self }),
            Err(error) if error.kind == ErrorKind::Damaged => Err(error.kind.because(format!("{error}; {repair}"))),
            Err(error) => Err(error),
        }
    }

    /// Gives the free clusters and the orphaned ones, if no file or folder owns a free one or one of another's.
    fn audit(&mut self) -> Result<(Gaps, Gaps)> {
        self.up_case()?;
        self.summary.damage.clone().map_or(Ok(()), Err)?;
        let mut unowned = self.unowned_clusters()?;
        let mut free = Gaps::default();
        self.format.free_runs(&mut self.heap, |run| {
            if !unowned.take(run.clone()) {
                return Err(damaged(format!(
                    "one of clusters {} to {} is in use but marked free",
                    run.start,
                    run.end - 1
                )));
            }
            free.add(run);
            check_count(&free)
        })?;
        Ok((free, unowned))
    }

    fn unowned_clusters(&mut self) -> Result<Gaps> {
        let mut unowned = Gaps::default();
        unowned.add(self.heap.geometry.table.all_clusters());
        let root = self.folder(ROOT)?;
        for stream in self.format.system_streams().into_iter().chain([root.stream]) {
            claim(&mut self.heap, &mut unowned, stream)?;
        }
        // A folder is claimed before it is entered, so a loop shows as a cluster with two owners.
        let mut folders = vec![root];
        while let Some(folder) = folders.pop() {
            self.each_child(folder, |fs, node| {
                let stream = fs.heap.measured(node.record.stream)?;
                for stream in F::attachments(&node.set).into_iter().chain([stream]) {
                    claim(&mut fs.heap, &mut unowned, stream)?;
                }
                folders.extend(node.is_folder().then(|| Folder { id: node.id(), stream }));
                Ok(())
            })?;
        }
        Ok(unowned)
    }
}
