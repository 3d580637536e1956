//! Reading files: working out where the bytes are, and never looking at them.

use usbstack_storage::{Chunk, Disk, EntryId, Extent, FileRange, Form, MAX_PAYLOAD, Merged, Result};

use super::ClusterFs;
use crate::{Format, Stream};

const MAX_STREAMS: usize = 1024;

/// Who keeps the bytes of a merged read until each file's turn comes.
#[derive(PartialEq, Eq)]
pub(super) enum Keeper {
    Driver,
    Reader,
}

impl<D: Disk, F: Format> ClusterFs<D, F> {
    pub(super) fn read_file(
        &mut self,
        range: FileRange,
        form: Form,
        next: &[FileRange],
        keeper: Keeper,
    ) -> Result<Merged<D::Transfer>> {
        self.heap.store.medium().check_interruption()?;
        let stream = self.stream(range.file)?;
        let Some(extent) = self.first_extent(stream, range)? else {
            let zeros = stream.size.saturating_sub(range.offset).min(range.length.min(MAX_PAYLOAD).into());
            return Ok(Chunk::Zeros(zeros as u32).into());
        };
        // A merged read gives the extent's beginning, or else makes the next plan leave the extent alone.
        loop {
            if let Some(bytes) = self.heap.store.medium().recall(extent) {
                return Ok(Chunk::Bytes(bytes.into()).into());
            }
            let mut plan = self.heap.store.medium().plan();
            plan.fill((range, extent), next, |hint| {
                self.stream(hint.file).and_then(|stream| self.first_extent(stream, hint))
            })?;
            let medium = self.heap.store.medium();
            if !plan.merges() {
                return medium.read(extent.offset, extent.length, form, &plan.reads[1..]).map(Merged::from);
            }
            if keeper == Keeper::Driver {
                medium.read_and_keep(&plan)?;
            } else if let Some(chunk) = medium.read_for_reader(&plan, form)? {
                return Ok(Merged { places: plan.into_places(chunk.len()), chunk });
            }
        }
    }

    /// Where the start of `range` lies. `None` if no written byte is in it.
    fn first_extent(&mut self, stream: Stream, range: FileRange) -> Result<Option<Extent>> {
        let length = stream.valid.saturating_sub(range.offset).min(range.length.into());
        if length == 0 {
            return Ok(None);
        }
        let extent = self.heap.extent(stream, range.offset)?;
        Ok(Some(Extent { offset: extent.start, length: length.min(extent.end - extent.start) as u32 }))
    }

    fn stream(&mut self, file: EntryId) -> Result<Stream> {
        if let Some(&stream) = self.streams.get(&file) {
            return Ok(stream);
        }
        let stream = self.file(file)?.record.stream;
        if self.streams.len() >= MAX_STREAMS {
            self.streams.clear();
        }
        self.streams.insert(file, stream);
        Ok(stream)
    }
}
