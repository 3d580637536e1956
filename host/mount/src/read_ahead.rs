//! The kernel reads in small steps. Where they follow each other, the volume is asked for large ones, with hints.

use std::collections::VecDeque;
use std::io::IoSlice;
use std::ops::Range;

use usbstack_storage::{Data, Entry, ErrorKind, FileRange, FileSystem, Form, Result};

use crate::nodes::Ino;

/// The most that one read asks of the volume, and one write carries.
pub const CHUNK: u32 = 1 << 20;
/// Enough for a transport that queues commands.
const MAX_HINTS: u64 = 4;
/// Readers that are followed at once.
const MAX_STREAMS: usize = 4;
/// Twice what the largest request takes if it comes a sector at a time.
const MAX_PIECES: usize = 4096;

/// The latest reader is last.
#[derive(Default)]
pub struct ReadAhead(Vec<Stream>);

struct Stream {
    ino: Ino,
    /// Where this reader began.
    origin: u64,
    /// The part of the file that `pieces` hold.
    held: Range<u64>,
    pieces: VecDeque<Data>,
}

impl ReadAhead {
    /// All of `range`, which lies within the file.
    pub fn read(
        &mut self,
        volume: &mut impl FileSystem,
        ino: Ino,
        file: &Entry,
        range: Range<u64>,
    ) -> Result<Vec<IoSlice<'_>>> {
        let continues =
            |stream: &Stream| stream.ino == ino && (stream.held.start..=stream.held.end).contains(&range.start);
        let new = || Stream { ino, origin: range.start, held: range.start..range.start, pieces: VecDeque::new() };
        let mut stream = self.0.iter().rposition(continues).map_or_else(new, |index| self.0.remove(index));
        match stream.advance(volume, file, &range) {
            // The bad sector may lie beyond the range. A new stream asks for no more than it needs.
            Err(error) if error.kind == ErrorKind::Device && stream.origin < range.start => {
                stream = new();
                stream.advance(volume, file, &range)?;
            }
            result => result?,
        }
        if self.0.len() == MAX_STREAMS {
            self.0.remove(0);
        }
        Ok(self.0.push_mut(stream).slices(&range))
    }

    pub fn discard(&mut self, ino: Ino) {
        self.0.retain(|stream| stream.ino != ino);
    }
}

impl Stream {
    fn advance(&mut self, volume: &mut impl FileSystem, file: &Entry, range: &Range<u64>) -> Result<()> {
        while let Some(piece) = self.pieces.pop_front_if(|piece| self.held.start + piece.len() as u64 <= range.start) {
            self.held.start += piece.len() as u64;
        }
        // A reader is trusted to go on about as far as it has come.
        let run = range.start.saturating_sub(self.origin);
        let step = run.min(CHUNK.into());
        while self.held.end < range.end {
            let up_to = |offset: u64, length: u64| {
                let length = length.min(file.size.saturating_sub(offset)).min(CHUNK.into()) as u32;
                FileRange { file: file.id, offset, length }
            };
            let now = up_to(self.held.end, step.max(range.end - self.held.end));
            let hints = (0..run.div_ceil(CHUNK.into()).min(MAX_HINTS))
                .map(|index| up_to(now.offset + u64::from(now.length) + index * step, step));
            let next: Vec<_> = hints.filter(|hint| hint.length > 0).collect();
            let piece = volume.read_data(file.id, now.offset, now.length, Form::Held, &next)?;
            if piece.is_empty() || piece.len() > now.length as usize || self.pieces.len() == MAX_PIECES {
                let (got, FileRange { offset, length, .. }) = (piece.len(), now);
                return Err(ErrorKind::Damaged.because(format!("got {got} bytes for the {length} at {offset}")));
            }
            self.held.end += piece.len() as u64;
            self.pieces.push_back(piece);
        }
        Ok(())
    }

    fn slices(&self, range: &Range<u64>) -> Vec<IoSlice<'_>> {
        let (mut skip, mut left) = ((range.start - self.held.start) as usize, (range.end - range.start) as usize);
        let slices = self.pieces.iter().map(|piece| {
            let rest = &piece[std::mem::take(&mut skip)..];
            let part = &rest[..left.min(rest.len())];
            left -= part.len();
            IoSlice::new(part)
        });
        slices.collect()
    }
}
