//! The disk, and what its failures mean for a volume that is being written.
//!
//! A disk reports a failed write at the next call, so an error there can belong to either. The last write is
//! therefore kept. After an error it is made again and flushed, which settles it, and then the call is repeated.
//! While nothing fails this costs no command and no copy.

use std::ops::Range;

use usbstack_fs_common::merge::{Batch, Plan, range_of};
use usbstack_storage::{Chunk, Disk, DiskInfo, Error, ErrorKind, Extent, Form, Parcel, Payload, Result};

use super::gather::Gather;
use super::rejected::Rejected;
use crate::Geometry;

/// Interruptions of one call that are put off before it counts as failed.
const MAX_INTERRUPTIONS: usize = 3;
/// For one write, on top of the transport's own: a fault may pass, and giving up costs a cluster or the whole commit.
const MAX_RETRIES: usize = 3;
/// A device that fails more writes than this is worn out, and each failure takes it long.
pub const MAX_BAD_BLOCKS: usize = 1024;
const MAX_REJECTED_BYTES: usize = 32 << 20;

/// What to do with a block that the device will not take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnBadBlock {
    /// Nothing more is written.
    Stop,
    /// The volume is whole without it.
    Skip,
    /// It is kept in [`Medium::rejected`], for the file system to move to another cluster.
    Relocate,
}

struct Write {
    offset: u64,
    data: Parcel,
    on_bad_block: OnBadBlock,
}

pub struct Medium<D> {
    disk: D,
    /// A change is under way, so an interruption must wait.
    pub changing: bool,
    /// The change has altered something, and giving it up would leave it half made.
    pub altered: bool,
    /// The write whose failure the next call would report.
    in_flight: Option<Write>,
    unflushed: bool,
    interruption: Option<Error>,
    /// After this, what is on the disk is unknown, so nothing more is written.
    failure: Option<Error>,
    pub rejected: Rejected,
    /// The heap's offset and its cluster size, if there is a file system to replace bad clusters.
    clusters: Option<(u64, u64)>,
    bad_blocks: usize,
    gather: Gather,
    batch: Batch,
}

/// Whether the device may still take commands after this.
fn is_recoverable(error: &Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind, Device | NotReady | Protocol | Stall | Timeout)
}

impl<D: Disk> Medium<D> {
    pub fn new(disk: D) -> Self {
        Self {
            gather: Gather::new(disk.command_cost()),
            batch: Batch::default(),
            disk,
            changing: false,
            altered: false,
            in_flight: None,
            unflushed: false,
            interruption: None,
            failure: None,
            rejected: Rejected::default(),
            clusters: None,
            bad_blocks: 0,
        }
    }

    pub fn into_disk(self) -> D {
        self.disk
    }

    /// The caller promises to empty [`rejected`](Self::rejected) before it calls anything flushed.
    /// Until then, [`OnBadBlock::Relocate`] means `Stop`.
    pub fn allow_relocation(&mut self, geometry: &Geometry) {
        self.clusters = Some((geometry.heap_offset, geometry.cluster_size.into()));
    }

    pub fn can_relocate(&self) -> bool {
        self.clusters.is_some()
    }

    /// Starts a write.
    pub fn submit(&mut self, offset: u64, data: Parcel, on_bad_block: OnBadBlock) -> Result<()> {
        self.before_write(offset, &data)?;
        self.send_gathered()?;
        self.send(Write { offset, data, on_bad_block }, self.changing)
    }

    /// As [`submit`](Self::submit), for file data, which may wait for the next write. What follows it on the disk
    /// may become zeros, up to `slack_end`.
    pub fn submit_data(&mut self, offset: u64, data: Parcel, slack_end: u64) -> Result<()> {
        self.before_write(offset, &data)?;
        if self.gather.join(offset, &data, slack_end) {
            return Ok(());
        }
        self.send_gathered()?;
        if self.gather.begin(offset, &data, slack_end) {
            return Ok(());
        }
        self.send(Write { offset, data, on_bad_block: OnBadBlock::Relocate }, self.changing)
    }

    fn before_write(&mut self, offset: u64, data: &Parcel) -> Result<()> {
        self.check_sound()?;
        self.altered = true;
        self.batch.forget(&(offset..offset + data.len() as u64));
        Ok(())
    }

    /// It finishes a change that was accepted, so no interruption may stop it.
    fn send_gathered(&mut self) -> Result<()> {
        let Some((offset, data)) = self.gather.take() else { return Ok(()) };
        self.check_sound()?;
        self.send(Write { offset, data, on_bad_block: OnBadBlock::Relocate }, true)
    }

    fn send(&mut self, write: Write, defer_interruption: bool) -> Result<()> {
        let result = self.call(defer_interruption, |disk| disk.write_parcel(write.offset, &write.data));
        if let Err(error) = &result {
            self.settle_after(error)?;
        }
        if !self.rejected.is_empty() {
            self.rejected.remove(write.offset..write.offset + write.data.len() as u64);
        }
        match result {
            Ok(()) => (self.in_flight, self.unflushed) = (Some(write), true),
            Err(error) => self.redo(&write, &error)?,
        }
        Ok(())
    }

    /// Keeps a device with a cache from putting later writes before earlier ones.
    pub fn barrier(&mut self) -> Result<()> {
        self.send_gathered()?;
        if self.unflushed
            && let Err(error) = self.call(self.changing, D::flush)
        {
            self.settle_after(&error)?;
            let flushed = if is_recoverable(&error) { self.call(true, D::flush) } else { Err(error) };
            flushed.inspect_err(|error| self.stop(error))?;
        }
        (self.in_flight, self.unflushed) = (None, false);
        Ok(())
    }

    /// The beginning of an extent of file data, if the last merged read has it.
    pub fn recall(&self, extent: Extent) -> Option<&[u8]> {
        self.batch.recall(extent)
    }

    /// An empty plan of reads.
    pub fn plan(&self) -> Plan {
        self.batch.plan(self.disk.command_cost())
    }

    /// Makes the first read of a plan, for [`recall`](Self::recall).
    pub fn read_and_keep(&mut self, plan: &Plan) -> Result<()> {
        let first = plan.reads[0];
        self.batch.forget(&(0..u64::MAX));
        let read = self.read_data(first.offset, first.length, Form::Held, &plan.reads[1..]);
        if let Some(data) = self.batch.unless_faulty(first, read, |data| data.is_empty())? {
            self.batch.keep(first.offset, data);
        }
        Ok(())
    }

    /// Makes the first read of a plan, and gives it away.
    pub fn read_for_reader(&mut self, plan: &Plan, form: Form) -> Result<Option<Chunk<D::Transfer>>> {
        let first = plan.reads[0];
        let read = self.read(first.offset, first.length, form, &plan.reads[1..]);
        self.batch.unless_faulty(first, read, Chunk::is_empty)
    }

    /// Call this when a change cannot go on. If it is half made, nothing more is written.
    pub fn abandon_change(&mut self, error: &Error) {
        if self.changing && self.altered {
            self.stop(error);
        }
    }

    pub fn stop(&mut self, error: &Error) {
        self.failure.get_or_insert_with(|| error.clone());
    }

    pub fn check_sound(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), |error| Err(error.context("writing stopped at an earlier failure")))
    }

    /// Reports, once, an interruption that was put off until the change was made.
    pub fn check_interruption(&mut self) -> Result<()> {
        self.interruption.take_if(|_| !self.changing).map_or(Ok(()), Err)
    }

    fn call<T>(&mut self, defer_interruption: bool, mut call: impl FnMut(&mut D) -> Result<T>) -> Result<T> {
        let mut result = call(&mut self.disk);
        for _ in 0..MAX_INTERRUPTIONS {
            match result {
                Err(error) if defer_interruption && error.kind == ErrorKind::Interrupted => {
                    self.interruption = Some(error);
                }
                _ => break,
            }
            result = call(&mut self.disk);
        }
        result
    }

    /// Sees the write in flight onto the medium, since `error` may be its failure.
    fn settle_after(&mut self, error: &Error) -> Result<()> {
        self.in_flight.take().map_or(Ok(()), |write| self.redo(&write, error))
    }

    fn redo(&mut self, write: &Write, cause: &Error) -> Result<()> {
        let result = if is_recoverable(cause) { self.write_around_bad_blocks(write) } else { Err(cause.clone()) };
        result.inspect_err(|error| self.stop(error))
    }

    /// Halves each part that fails, down to single blocks.
    fn write_around_bad_blocks(&mut self, write: &Write) -> Result<()> {
        let block = self.disk.info().block_size as usize;
        let (mut start, mut ends, mut retries) = (0, vec![write.data.len()], MAX_RETRIES);
        while let Some(&end) = ends.last() {
            if end <= start {
                ends.pop();
                continue;
            }
            match self.write_through(write.offset + start as u64, &write.data.slice(start..end)) {
                Ok(None) => start = end,
                Ok(Some(_)) if block > 0 && end - start >= 2 * block => {
                    ends.push(start + (end - start) / block / 2 * block);
                }
                Ok(Some(_)) | Err(Error { kind: ErrorKind::Protocol | ErrorKind::Stall, .. }) if retries > 0 => {
                    retries -= 1;
                }
                Ok(Some(error)) => start = self.set_aside(write, start..end, error)?,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Writes and waits. `Some` if the device failed this very write.
    fn write_through(&mut self, offset: u64, data: &Parcel) -> Result<Option<Error>> {
        match self.call(true, |disk| disk.write_parcel(offset, data)).and_then(|()| self.call(true, D::flush)) {
            // A failed write is reported once. If a second flush fails too, earlier writes may be lost.
            Err(error) if error.kind == ErrorKind::Device => self.call(true, D::flush).map(|()| Some(error)),
            result => result.map(|()| None),
        }
    }

    /// Deals with one bad `block` of a write, and says where in the write to go on.
    fn set_aside(&mut self, write: &Write, block: Range<usize>, error: Error) -> Result<usize> {
        self.bad_blocks += 1;
        if self.bad_blocks > MAX_BAD_BLOCKS || self.rejected.count() * block.len() > MAX_REJECTED_BYTES {
            return Err(error.context("the medium has too many bad blocks"));
        }
        let offset = write.offset + block.start as u64;
        let warn = |outcome| log::warn!("the medium has bad blocks, and may be wearing out; {outcome}");
        match (write.on_bad_block, self.clusters) {
            (OnBadBlock::Skip, _) => {
                warn("the volume is whole without what they refused");
                Ok(block.end)
            }
            (OnBadBlock::Relocate, Some((heap, cluster_size))) if offset >= heap => {
                warn("what they refused goes to other clusters");
                // The whole cluster will be replaced, so its other blocks need not be tried.
                let end = write.data.len().min(block.start + (cluster_size - (offset - heap) % cluster_size) as usize);
                self.rejected.insert(offset, &write.data.slice(block.start..end).bytes(), block.len());
                Ok(end)
            }
            _ => Err(error),
        }
    }
}

impl<D: Disk> Disk for Medium<D> {
    type Transfer = D::Transfer;

    fn info(&self) -> DiskInfo {
        self.disk.info()
    }

    /// Rejected blocks read as they were written. An error is this read's own, unless writing has stopped.
    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<D::Transfer>> {
        if self.gather.overlaps(&range_of(Extent { offset, length })) {
            self.check_sound()?;
            self.send_gathered()?;
        }
        if let Some(bytes) = self.rejected.get(offset) {
            return Ok(Chunk::Bytes(bytes[..bytes.len().min(length as usize)].into()));
        }
        let first_rejected = self.rejected.within(offset..offset.saturating_add(length.into())).next();
        let length = first_rejected.map_or(length, |block| (block - offset) as u32);
        match self.call(self.changing, |disk| disk.read(offset, length, form, next)) {
            Err(error) if error.kind == ErrorKind::Interrupted => Err(error),
            Err(error) if self.in_flight.is_some() => {
                self.settle_after(&error)?;
                self.read(offset, length, form, next)
            }
            result => {
                self.in_flight = None;
                result
            }
        }
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        self.submit(offset, data.clone().into(), OnBadBlock::Stop)
    }

    fn flush(&mut self) -> Result<()> {
        self.barrier()
    }

    fn set_format(&mut self, format: &str) -> Result<()> {
        self.barrier()?;
        self.disk.set_format(format)
    }
}
