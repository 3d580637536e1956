//! The write that finishes while its caller goes on, and flushing.

use std::cell::Cell;
use std::rc::Rc;

use usbstack_storage::{Error, ErrorKind, Result};

use crate::Transport;
use crate::command::Span;
use crate::disk::{Drive, with_blocks};
use crate::unit::Unit;

/// Where a disk finds the failure of its last write, even if another disk's call met it.
pub type DeferredError = Rc<Cell<Option<Error>>>;

#[derive(Default)]
pub struct WriteBehind {
    write: Option<(Span, DeferredError)>,
    /// Its bytes. A reset or an interrupt can undo a write that was accepted, and it must then be sent again.
    bytes: Vec<u8>,
}

impl<T: Transport> Drive<T> {
    pub fn write_behind(&mut self, span: Span, bytes: &[u8], deferred_error: &DeferredError) -> Result<()> {
        if let Err(error) = self.link.start(&span.write(), bytes) {
            self.link.retry_after(&span.write(), bytes, Err(error))??;
            return Ok(());
        }
        // After the submit, so that the copy overlaps the transfer.
        bytes.clone_into(&mut self.behind.bytes);
        self.behind.write = Some((span, deferred_error.clone()));
        Ok(())
    }

    /// Sees the last write through. Only an interrupt makes it fail, and the write is then still owed.
    pub fn finish_write(&mut self) -> Result<()> {
        let WriteBehind { write: Some((span, deferred_error)), bytes } = &self.behind else { return Ok(()) };
        let command = span.write();
        let first =
            if self.link.unfinished() > 0 { self.link.finish(false) } else { self.link.attempt(&command, bytes) };
        match self.link.retry_after(&command, bytes, first).and_then(|answer| Ok(answer?)) {
            Ok(_) => {}
            Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
            Err(error) => deferred_error.set(Some(with_blocks(error, "write", span))),
        }
        self.behind.write = None;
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
