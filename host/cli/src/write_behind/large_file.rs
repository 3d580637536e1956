//! Writes the pieces of a large file while the next ones are read.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

const MAX_PIECE: usize = 1 << 20;
/// Enough that the thread never waits, and few enough to stay in the processor's cache.
const QUEUED_PIECES: usize = 3;

struct Piece {
    file: Arc<File>,
    bytes: Vec<u8>,
    offset: u64,
}

#[derive(Default)]
pub struct Writer {
    /// Started by the first piece.
    queue: RefCell<Option<Queue>>,
}

struct Queue {
    pieces: Sender<Piece>,
    /// The buffer of each piece that has been written.
    outcomes: Receiver<io::Result<Vec<u8>>>,
    length: usize,
}

impl Writer {
    /// Gives how many bytes it took, or the failure of an earlier piece. With no bytes it waits for all.
    pub fn take(&self, file: Arc<File>, bytes: &[u8], offset: u64) -> io::Result<u64> {
        let mut queue = self.queue.borrow_mut();
        let queue = queue.get_or_insert_with(Queue::start);
        if bytes.is_empty() {
            return queue.drain().map(|()| 0);
        }
        let (mut buffer, bytes) = (queue.make_room()?, &bytes[..bytes.len().min(MAX_PIECE)]);
        bytes.clone_into(&mut buffer);
        queue.pieces.send(Piece { file, bytes: buffer, offset }).map_err(io::Error::other)?;
        queue.length += 1;
        Ok(bytes.len() as u64)
    }
}

impl Queue {
    fn start() -> Self {
        let ((pieces, to_write), (written, outcomes)) = (channel(), channel());
        thread::spawn(move || {
            for Piece { file, bytes, offset } in to_write {
                _ = written.send(file.write_all_at(&bytes, offset).map(|()| bytes));
            }
        });
        Self { pieces, outcomes, length: 0 }
    }

    fn wait_for_oldest(&mut self) -> io::Result<Vec<u8>> {
        self.length -= 1;
        self.outcomes.recv().map_err(io::Error::other)?
    }

    fn make_room(&mut self) -> io::Result<Vec<u8>> {
        if self.length < QUEUED_PIECES { Ok(Vec::new()) } else { self.wait_for_oldest() }
    }

    /// Even after a failure it leaves none, which the next file would take for its own.
    fn drain(&mut self) -> io::Result<()> {
        let outcomes = Vec::from_iter((0..self.length).map(|_| self.wait_for_oldest().map(drop)));
        outcomes.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn failure_of_the_last_piece_is_told_by_the_wait_and_not_to_the_next_file() {
        let (copy, writer) = (tempfile::NamedTempFile::new().unwrap(), Writer::default());
        let read_only = Arc::new(File::open(copy.path()).unwrap());
        for offset in [0, 4] {
            assert_eq!(writer.take(read_only.clone(), b"lost", offset).unwrap(), 4);
        }
        assert!(writer.take(read_only, &[], 0).is_err());

        let writable = Arc::new(copy.reopen().unwrap());
        for (offset, piece) in (0..).step_by(2).zip(["ab", "cd", "ef", "gh", "i", ""]) {
            assert_eq!(writer.take(writable.clone(), piece.as_bytes(), offset).unwrap(), piece.len() as u64);
        }
        assert_eq!(fs::read(copy.path()).unwrap(), b"abcdefghi");
    }
}
