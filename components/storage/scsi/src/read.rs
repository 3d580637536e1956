//! Reads, with the hinted ones started ahead.

use usbstack_storage::{Chunk, ErrorKind, Form, Result, Transfer};

use crate::command::Span;
use crate::disk::Drive;
use crate::link::Attempt;
use crate::{Outcome, TransferOf, Transport};

/// Bytes in one command, and in all the reads that run ahead. Linux allows 16 MiB for all programs together.
pub const MAX_IN_FLIGHT: u32 = 4 << 20;
/// Finished reads that are kept although another read came first, as one of metadata often does.
const MAX_PASSED_OVER: usize = 2;

/// A command's worth of a range that starts at `offset`.
#[derive(Clone, Copy)]
pub struct Piece {
    pub span: Span,
    pub offset: u64,
}

/// A read that was started. Those that have finished come first in the drive's list.
pub struct ReadAhead<T: Transport> {
    span: Span,
    outcome: Option<Outcome<TransferOf<T>>>,
}

impl Piece {
    /// Where its bytes start in `span`, and how many of the `length` wanted are in the first `valid` of that.
    fn within(&self, span: &Span, valid: usize, length: u32) -> (u32, u32) {
        let skip = (self.offset - span.offset) as u32;
        let whole_blocks = (valid as u32).min(span.length) / span.block_size * span.block_size;
        (skip, whole_blocks.saturating_sub(skip).min(length))
    }

    fn cut<T>(&self, span: &Span, mut bytes: Vec<u8>, length: u32) -> Option<Chunk<T>> {
        let (skip, length) = self.within(span, bytes.len(), length);
        (length > 0).then(|| {
            bytes.truncate((skip + length) as usize);
            bytes.drain(..skip as usize);
            Chunk::Bytes(bytes)
        })
    }
}

impl<T: Transport> Drive<T> {
    /// `wanted_after` lists what to start on, given how many bytes this read gives.
    pub fn read<W: Iterator<Item = Piece>>(
        &mut self,
        piece: Piece,
        length: u32,
        form: Form,
        wanted_after: impl Fn(u32) -> W,
    ) -> Result<Chunk<TransferOf<T>>> {
        let span = self.find(&piece).map_or(piece.span, |index| self.ahead[index].span);
        let (skip, given) = piece.within(&span, span.length as usize, length);
        let mut first = self.fetch(&piece, wanted_after(given));
        let finished = self.ahead.len() - self.link.unfinished();
        self.ahead.drain(..finished.saturating_sub(MAX_PASSED_OVER));
        if let Ok(Outcome::Held(transfer)) = first {
            // The bus is busy again before any byte is copied.
            self.start_ahead(wanted_after(given));
            if form == Form::Held {
                return Ok(Chunk::Held { transfer, skip, length: given });
            }
            first = match transfer.wait() {
                Err(error @ usbstack_usb::Error::Interrupted) => Err(error.into()),
                bytes => Ok(bytes.map_or(Outcome::Short, Outcome::Done)),
            };
        }
        let chunk = match first {
            Ok(Outcome::Done(bytes)) => match piece.cut(&span, bytes, length) {
                Some(chunk) => chunk,
                None => self.read_again(&piece, length, Ok(Outcome::Short))?,
            },
            Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
            failed => self.read_again(&piece, length, failed)?,
        };
        self.start_ahead(wanted_after(chunk.len()));
        Ok(chunk)
    }

    fn find(&self, piece: &Piece) -> Option<usize> {
        self.ahead.iter().position(|ahead| ahead.span.holds(&piece.span, piece.offset))
    }

    /// The first try, which may already be under way. Only a transport that queues can start on `next` meanwhile.
    fn fetch(&mut self, piece: &Piece, next: impl Iterator<Item = Piece>) -> Attempt<T> {
        if self.find(piece).is_none() {
            while !self.has_room(&piece.span) {
                self.finish_read()?;
            }
            self.start(piece.span)?;
            self.start_while_room(next)?;
        }
        loop {
            let index = self.find(piece).expect("only an error forgets a read");
            if self.ahead[index].outcome.is_some() {
                return Ok(self.ahead.remove(index).and_then(|ahead| ahead.outcome).expect("it has finished"));
            }
            self.finish_read()?;
        }
    }

    /// Reads only the blocks that are wanted now, alone and by value.
    fn read_again(&mut self, piece: &Piece, length: u32, first: Attempt<T>) -> Result<Chunk<TransferOf<T>>> {
        self.finish_reads()?;
        let bytes = self.link.retry_after(&piece.span.read(), &[], first)??;
        Ok(piece.cut(&piece.span, bytes, length).expect("the command needs a whole block"))
    }

    /// A failure here is left for the read that wants those bytes to meet.
    fn start_ahead(&mut self, wanted: impl Iterator<Item = Piece>) {
        let started = self.start_while_room(wanted).and_then(|()| self.link.advance());
        self.forget_dropped();
        self.link.keep_interrupt(started);
    }

    fn start_while_room(&mut self, wanted: impl Iterator<Item = Piece>) -> Result<()> {
        for piece in wanted.take(T::DEPTH) {
            if self.find(&piece).is_none() {
                if !self.has_room(&piece.span) {
                    break;
                }
                self.start(piece.span)?;
            }
        }
        Ok(())
    }

    fn has_room(&self, span: &Span) -> bool {
        let unfinished = self.ahead.iter().filter(|ahead| ahead.outcome.is_none());
        let bytes: u32 = unfinished.map(|ahead| ahead.span.length).sum();
        self.link.unfinished() < T::DEPTH && bytes + span.length <= MAX_IN_FLIGHT
    }

    fn start(&mut self, span: Span) -> Result<()> {
        self.link.start(&span.read(), &[]).inspect_err(|_| self.forget_dropped())?;
        self.ahead.push_back(ReadAhead { span, outcome: None });
        Ok(())
    }

    /// Waits for the oldest unfinished read.
    fn finish_read(&mut self) -> Result<()> {
        let index = self.ahead.len() - self.link.unfinished();
        let outcome = self.link.finish(true).inspect_err(|_| self.forget_dropped())?;
        self.ahead[index].outcome = Some(outcome);
        Ok(())
    }

    /// Waits for every unfinished read. Only an interrupt makes it fail.
    pub fn finish_reads(&mut self) -> Result<()> {
        while self.link.unfinished() > 0 {
            let finished = self.finish_read();
            self.link.keep_interrupt(finished);
        }
        self.link.report_interrupt()
    }

    /// A transport's error drops its unfinished commands.
    fn forget_dropped(&mut self) {
        if self.link.unfinished() == 0 {
            self.ahead.retain(|ahead| ahead.outcome.is_some());
        }
    }
}
