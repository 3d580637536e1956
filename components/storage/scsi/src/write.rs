//! The write that finishes while its caller goes on, and flushing.

use std::cell::Cell;
use std::rc::Rc;

use usbstack_storage::{Error, ErrorKind, Parcel, Result};

use crate::Transport;
use crate::command::Span;
use crate::disk::{Drive, with_blocks};
use crate::unit::Unit;

/// Where a disk finds the failure of its last write, even if another disk's call met it.
pub type DeferredError = Rc<Cell<Option<Error>>>;

pub struct WriteBehind {
    span: Span,
    deferred_error: DeferredError,
    /// A reset or an interrupt can undo a write that was accepted, and it must then be sent again.
    data: Parcel,
}

impl<T: Transport> Drive<T> {
    pub fn write_behind(&mut self, span: Span, data: Parcel, deferred_error: &DeferredError) -> Result<()> {
        if let Err(error) = self.link.start(&span.write(), &data.bytes()) {
            self.link.retry_after(&span.write(), &data.bytes(), Err(error))??;
            return Ok(());
        }
        self.behind = Some(WriteBehind { span, deferred_error: deferred_error.clone(), data });
        Ok(())
    }

    /// Sees the last write through. Only an interrupt makes it fail, and the write is then still owed.
    pub fn finish_write(&mut self) -> Result<()> {
        let Some(WriteBehind { span, deferred_error, data }) = &self.behind else { return Ok(()) };
        let bytes = &*data.bytes();
        let command = span.write();
        let first =
            if self.link.unfinished() > 0 { self.link.finish(false) } else { self.link.attempt(&command, bytes) };
        match self.link.retry_after(&command, bytes, first).and_then(|answer| Ok(answer?)) {
            Ok(_) => {}
            Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
            Err(error) => deferred_error.set(Some(with_blocks(error, "write", span))),
        }
        self.behind = None;
        Ok(())
    }

    /// Once a write is lost, no flush of that medium succeeds.
    pub fn flush(&mut self, unit: &Unit) -> Result<()> {
        let mut failure = None;
        if unit.dirty.get() && !unit.cacheless.get() {
            self.finish_reads()?;
            match self.link.synchronize_cache(unit.number, unit.medium)? {
                Ok(_) => unit.dirty.set(false),
                Err(sense) if sense.is_refusal() => unit.cacheless.set(true),
                Err(sense) => failure = Some(sense),
            }
        }
        let failure = self.link.lost_writes.get(&unit.number).copied().or(failure);
        failure.map_or(Ok(()), |sense| Err(Error::from(sense).context("cannot flush the drive's cache")))
    }
}
