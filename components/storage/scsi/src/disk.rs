//! An open disk, and the drive that it shares with others.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::iter;
use std::rc::Rc;

use usbstack_storage::{Chunk, Disk, DiskInfo, Error, ErrorKind, Extent, Form, Parcel, Payload, Result};

use crate::command::Span;
use crate::link::{Link, is_final};
use crate::read::{MAX_IN_FLIGHT, Piece, ReadAhead};
use crate::unit::Unit;
use crate::write::{DeferredError, WriteBehind};
use crate::{TransferOf, Transport};

/// Hints after these are not looked at.
const MAX_HINTS: usize = 16;
/// Some card readers fail a command of several blocks that touches the card's end. As in Linux, this many
/// blocks there go one at a time.
const LAST_BUGGY_BLOCKS: u64 = 8;

/// One device's commands in flight: reads, or one write, never both.
pub struct Drive<T: Transport> {
    pub link: Link<T>,
    pub ahead: VecDeque<ReadAhead<T>>,
    pub behind: Option<WriteBehind>,
}

impl<T: Transport> Drive<T> {
    pub fn new(link: Link<T>) -> Self {
        Self { link, ahead: VecDeque::new(), behind: None }
    }

    /// Leaves no command unfinished. Only an interrupt makes it fail.
    pub fn quiesce(&mut self) -> Result<()> {
        self.finish_write()?;
        self.finish_reads()
    }
}

/// A whole logical unit.
pub struct ScsiDisk<T: Transport> {
    drive: Rc<RefCell<Drive<T>>>,
    info: DiskInfo,
    unit: Rc<Unit>,
    write: bool,
    max_transfer: u32,
    command_cost: u32,
    deferred_error: DeferredError,
}

impl<T: Transport> ScsiDisk<T> {
    pub(crate) fn new(
        drive: Rc<RefCell<Drive<T>>>,
        info: DiskInfo,
        unit: Rc<Unit>,
        write: bool,
        max_transfer: u32,
        command_cost: u32,
    ) -> Result<Self> {
        let block = info.block_size;
        if max_transfer < block {
            let message =
                format!("a transfer of {max_transfer} bytes cannot hold one of this disk's {block}-byte blocks");
            return Err(ErrorKind::InvalidArgument.because(message));
        }
        let max_transfer = max_transfer.min(MAX_IN_FLIGHT) / block * block;
        Ok(Self { drive, info, unit, write, max_transfer, command_cost, deferred_error: DeferredError::default() })
    }

    /// What every call does first: it reports what has gone wrong since the last.
    fn report_deferred(&self, drive: &mut Drive<T>) -> Result<()> {
        drive.link.report_interrupt()?;
        drive.finish_write()?;
        self.deferred_error.take().map_or(Ok(()), Err)?;
        drive.link.check_medium(self.unit.number, self.unit.medium)
    }

    fn check_writable(&self) -> Result<()> {
        if self.write { Ok(()) } else { Err(ErrorKind::ReadOnly.because("the disk was opened only for reading")) }
    }

    /// The commands that cover a range, as far as it lies on the disk.
    fn pieces(&self, Extent { offset, length }: Extent) -> impl Iterator<Item = Piece> {
        let (block, end) = (u64::from(self.info.block_size), offset.saturating_add(length.into()).min(self.info.size));
        let tail = self.info.size.saturating_sub(LAST_BUGGY_BLOCKS * block);
        let piece_at = move |offset: u64| {
            (offset < end).then(|| {
                let start = offset / block * block;
                let limit = tail.saturating_sub(start).clamp(block, self.max_transfer.into());
                let span = Span {
                    unit: self.unit.number,
                    medium: self.unit.medium,
                    block_size: self.info.block_size,
                    wide: self.info.size / block > u32::MAX.into(),
                    offset: start,
                    length: (end.next_multiple_of(block) - start).min(limit) as u32,
                };
                Piece { span, offset }
            })
        };
        iter::successors(piece_at(offset), move |piece| piece_at(piece.span.end()))
    }
}

/// Says where a command failed, unless the place has nothing to do with it.
pub fn with_blocks(error: Error, verb: &str, span: &Span) -> Error {
    if is_final(&error) {
        return error;
    }
    let (first, count) = (span.offset / u64::from(span.block_size), span.length / span.block_size);
    match count {
        1 => error.context(format_args!("cannot {verb} block {first}")),
        _ => error.context(format_args!("cannot {verb} blocks {first} to {}", first + u64::from(count - 1))),
    }
}

impl<T: Transport> Disk for ScsiDisk<T> {
    type Transfer = TransferOf<T>;

    fn info(&self) -> DiskInfo {
        self.info.clone()
    }

    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<Self::Transfer>> {
        let drive = &mut *self.drive.borrow_mut();
        self.report_deferred(drive)?;
        self.info.check_read(offset, length.into())?;
        let piece = self.pieces(Extent { offset, length }).next().expect("the range is on the disk");
        // What one command leaves of this range is wanted before any hint.
        let wanted_after = |given: u32| {
            let rest = Extent { offset: offset + u64::from(given), length: length - given };
            iter::once(rest).chain(next.iter().copied().take(MAX_HINTS)).flat_map(|extent| self.pieces(extent))
        };
        drive.read(piece, length, form, wanted_after).map_err(|error| with_blocks(error, "read", &piece.span))
    }

    fn command_cost(&self) -> u32 {
        self.command_cost
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        self.write_parcel(offset, &data.clone().into())
    }

    fn write_parcel(&mut self, offset: u64, data: &Parcel) -> Result<()> {
        let drive = &mut *self.drive.borrow_mut();
        self.report_deferred(drive)?;
        self.check_writable()?;
        let length = u32::try_from(data.len()).unwrap_or(u32::MAX);
        self.info.check_write(offset, length.into())?;
        drive.finish_reads()?;
        drive.ahead.clear();
        self.unit.dirty.set(true);
        for Piece { span, .. } in self.pieces(Extent { offset, length }) {
            let start = (span.offset - offset) as usize;
            let range = start..start + span.length as usize;
            let written = if range.end == data.len() {
                drive.write_behind(span, data.slice(range), &self.deferred_error)
            } else {
                drive.link.run(&span.write(), &data.slice(range).bytes()).map(drop)
            };
            written.map_err(|error| with_blocks(error, "write", &span))?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let drive = &mut *self.drive.borrow_mut();
        self.report_deferred(drive)?;
        drive.flush(&self.unit)
    }

    /// A whole unit has no table to record it in.
    fn set_format(&mut self, _: &str) -> Result<()> {
        self.report_deferred(&mut self.drive.borrow_mut())?;
        self.check_writable()
    }
}

impl<T: Transport> Drop for ScsiDisk<T> {
    fn drop(&mut self) {
        let drive = &mut *self.drive.borrow_mut();
        // An interrupt comes once, so a second try ends the write that it stopped. The next call reports it.
        let first = drive.quiesce();
        let second = drive.quiesce();
        drive.link.keep_interrupt(first.and(second));
        drive.ahead.clear();
    }
}
