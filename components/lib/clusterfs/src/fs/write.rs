//! Writing and resizing files.

use usbstack_storage::{Disk, EntryId, ErrorKind, MAX_PAYLOAD, Parcel, Payload, Result};

use super::ClusterFs;
use super::node::Node;
use super::space::Need;
use crate::store::ZEROS_PER_WRITE;
use crate::{Format, Stream};

impl<D: Disk, F: Format> ClusterFs<D, F> {
    pub(super) fn write_file(&mut self, file: EntryId, offset: u64, data: &Parcel) -> Result<()> {
        let node = self.file(file)?;
        let (mut stream, end) = (node.record.stream, offset.saturating_add(data.len() as u64));
        if data.is_empty() {
            return Ok(());
        }
        if end > stream.size {
            self.check_size(end)?;
            self.trim(&node)?;
            self.extend(&mut stream, end, Need::Growing)?;
        }
        let old_size = node.record.stream.size;
        match self.fill(&mut stream, offset).and_then(|()| self.write_stream(&mut stream, offset, data)) {
            Ok(()) => self.save(node, stream),
            Err(error) => {
                // If this fails too, writing has stopped, and the next call says so.
                _ = self.undo_growth(node, stream, old_size);
                Err(error)
            }
        }
    }

    /// After a write that failed because a block that it changes in part is unreadable. That costs only the file.
    fn undo_growth(&mut self, node: Node, stream: Stream, size: u64) -> Result<()> {
        let file = node.id();
        self.heap.store.medium().check_sound()?;
        let undone = self.save(node, stream).and_then(|()| self.resize(file, size));
        undone.inspect_err(|error| self.heap.store.medium().stop(error))
    }

    /// Ends a file's chain where its size does.
    fn trim(&mut self, node: &Node) -> Result<()> {
        if self.orphaned.total() == 0 {
            return Ok(());
        }
        self.release_spare(node)?;
        self.edit(node.id(), |set| F::set_stream(set, node.record.stream))
    }

    pub(super) fn resize(&mut self, file: EntryId, size: u64) -> Result<()> {
        let node = self.file(file)?;
        let mut stream = node.record.stream;
        self.check_size(size)?;
        self.trim(&node)?;
        if size >= stream.size {
            self.extend(&mut stream, size, Need::Declared)?;
            return self.save(node, stream);
        }
        let first = if size == 0 { 0 } else { stream.first };
        self.save(node, Stream { first, size, valid: stream.valid.min(size), ..stream })?;
        self.release(stream, self.heap.geometry.clusters_in(size))
    }

    /// Writes the zeros that extended files still lack. FAT cannot record that they are missing, and not
    /// every exFAT driver heeds it.
    pub(super) fn fill_all(&mut self) -> Result<()> {
        while let Some((&file, &(mut stream))) = self.unfilled.first_key_value() {
            let (node, size) = (self.file(file)?, stream.size);
            match self.fill(&mut stream, size) {
                Ok(()) => self.save(node, stream)?,
                Err(error) => {
                    self.heap.store.medium().check_sound().map_err(|_| error.clone())?;
                    self.losses.add(&node, error);
                    self.undo_growth(node, stream, stream.valid)?;
                }
            }
            self.unfilled.remove(&file);
        }
        Ok(())
    }

    fn check_size(&self, size: u64) -> Result<()> {
        if size > F::MAX_FILE_SIZE {
            let message = format!("{} cannot hold a file of more than {} bytes", self.summary.format, F::MAX_FILE_SIZE);
            return Err(ErrorKind::TooLarge.because(message));
        }
        Ok(())
    }

    pub(super) fn save(&mut self, mut node: Node, stream: Stream) -> Result<()> {
        if stream.valid < stream.size {
            self.unfilled.insert(node.id(), stream);
        } else {
            self.unfilled.remove(&node.id());
        }
        F::set_stream(&mut node.set, stream);
        self.put(&node.places, &node.set)
    }

    /// Zeroes the stream from its last written byte up to `end`.
    fn fill(&mut self, stream: &mut Stream, end: u64) -> Result<()> {
        while stream.valid < end {
            let length = (end - stream.valid).min(ZEROS_PER_WRITE - stream.valid % ZEROS_PER_WRITE);
            self.write_stream(stream, stream.valid, &Payload::Zeros(length as u32).into())?;
        }
        Ok(())
    }

    /// `offset` is at most `stream.valid`, and the clusters are there.
    fn write_stream(&mut self, stream: &mut Stream, offset: u64, data: &Parcel) -> Result<()> {
        let block = self.heap.store.info.block_size as usize;
        let mut done = 0;
        while done < data.len() {
            let extent = self.heap.extent(*stream, offset + done as u64)?;
            let head = (extent.start % block as u64) as usize;
            let room = (extent.end - extent.start).min(u64::from(MAX_PAYLOAD) - head as u64) as usize;
            let part = done..data.len().min(done + room);
            let (start, end) = (extent.start - head as u64, head + part.len());
            done = part.end;
            let (length, is_last) = (end.next_multiple_of(block), offset + done as u64 >= stream.valid);
            let slack = if is_last { self.heap.geometry.rest_of_cluster(start + length as u64) } else { 0 };
            if head == 0 && end == length {
                self.heap.store.write_data_before_slack(start, data.slice(part), slack)?;
                continue;
            }
            let mut bytes = vec![0; length];
            let keeps_tail = end < length && !is_last;
            for edge in [(head > 0).then_some(0), keeps_tail.then_some(length - block)].into_iter().flatten() {
                self.heap.store.medium().read_exact(start + edge as u64, &mut bytes[edge..][..block])?;
            }
            bytes[head..end].copy_from_slice(&data.slice(part).bytes());
            self.heap.store.write_data_before_slack(start, Payload::Bytes(bytes).into(), slack)?;
        }
        stream.valid = stream.valid.max(offset + data.len() as u64);
        Ok(())
    }
}
