//! A file's places on the disk, as a list.

use usbstack_storage::{Disk, ErrorKind, Result};

use crate::{PageCache, Piece, damaged};

/// More fragments than Windows gives one file. They take 32 MiB.
const MAX_RUNS: usize = 1 << 21;
const HOLE: u64 = u64::MAX;

/// The fragments and holes of a file, in order.
#[derive(Clone, Debug, Default)]
pub struct Runs(Vec<Run>);

#[derive(Clone, Copy, Debug)]
struct Run {
    /// In the file.
    end: u64,
    /// On the disk, or [`HOLE`].
    start: u64,
}

impl Runs {
    /// The bytes that they cover.
    pub fn size(&self) -> u64 {
        self.0.last().map_or(0, |run| run.end)
    }

    /// The memory that they take, in bytes.
    pub fn weight(&self) -> usize {
        size_of_val(&self.0[..])
    }

    /// Appends `length` bytes that lie at `start`, or a hole.
    pub fn push(&mut self, start: Option<u64>, length: u64) -> Result<()> {
        let (size, is_in_range) = (self.size(), |at: u64| at.checked_add(length).is_some_and(|end| end >> 63 == 0));
        if !is_in_range(size) || !start.is_none_or(is_in_range) {
            return Err(damaged("a file reaches past any disk's end"));
        }
        let joins = size > 0
            && match self.locate(size - 1)? {
                Piece::OnDisk(last) => Some(last.end) == start,
                _ => start.is_none(),
            };
        match self.0.last_mut() {
            _ if length == 0 => {}
            Some(last) if joins => last.end += length,
            _ => self.0.push(Run { end: size + length, start: start.unwrap_or(HOLE) }),
        }
        if self.0.len() > MAX_RUNS {
            return Err(ErrorKind::Limit.because(format!("a file has more than {MAX_RUNS} fragments")));
        }
        Ok(())
    }

    /// Makes all from `valid` on read as zeros. Runs that end before it stay short.
    pub fn zero_from(&mut self, valid: u64) {
        if valid <= self.size() {
            self.0.truncate(self.0.partition_point(|run| run.end < valid) + 1);
            self.0.last_mut().into_iter().for_each(|last| last.end = valid);
            self.0.push(Run { end: i64::MAX as u64, start: HOLE });
        }
    }

    /// The rest of the run that has `offset`.
    pub fn locate(&self, offset: u64) -> Result<Piece> {
        let index = self.0.partition_point(|run| run.end <= offset);
        let run =
            self.0.get(index).ok_or_else(|| damaged(format!("byte {offset} of a file has no place on the disk")))?;
        let first = index.checked_sub(1).map_or(0, |before| self.0[before].end);
        Ok(match run.start {
            HOLE => Piece::Zeros(run.end - offset),
            start => Piece::OnDisk(start + (offset - first)..start + (run.end - first)),
        })
    }

    /// Reads metadata that is kept as a file, and what follows it into the cache.
    pub fn read(&self, cache: &mut PageCache<impl Disk>, mut offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let mut rest = &mut bytes[..];
        while !rest.is_empty() {
            let (start, length) = match self.locate(offset)? {
                Piece::OnDisk(place) => (Some(place.start), place.end - place.start),
                Piece::Zeros(length) => (None, length),
                Piece::Computed => unreachable!("a run is a place or a hole"),
            };
            let (now, later) = rest.split_at_mut(length.min(rest.len() as u64) as usize);
            start.map(|start| cache.read(start, now, start + length)).transpose()?;
            (offset, rest) = (offset + now.len() as u64, later);
        }
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_join_and_what_was_never_written_is_zeros() {
        let mut runs = Runs::default();
        for (start, length) in [(Some(100), 10), (Some(110), 10), (None, 5), (Some(7), 0), (None, 5), (Some(0), 10)] {
            runs.push(start, length).unwrap();
        }
        let pieces = |runs: &Runs| [5, 20, 31].map(|offset| runs.locate(offset).unwrap());
        assert_eq!(pieces(&runs), [Piece::OnDisk(105..120), Piece::Zeros(10), Piece::OnDisk(1..10)]);
        assert!(runs.locate(40).is_err() && runs.push(Some(u64::MAX), 1).is_err());
        runs.zero_from(8);
        assert!(
            matches!(pieces(&runs), [Piece::OnDisk(first), Piece::Zeros(_), Piece::Zeros(_)] if first == (105..108))
        );
    }
}
