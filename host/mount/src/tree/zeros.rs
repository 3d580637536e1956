//! Writing the zeros of files that were made longer, a step at a time.
//!
//! A volume may put them off until its next flush, which would then keep every program waiting.

use std::time::Instant;

use usbstack_storage::{FileSystem, Payload};

use super::Tree;
use crate::Answer;
use crate::nodes::Ino;
use crate::read_ahead::CHUNK;

/// A request that needs no more zeros than this first writes them itself.
const SHORT_WAIT: u64 = 4 * CHUNK as u64;

/// What a request cannot be answered without.
#[derive(Clone, Copy)]
pub enum Need {
    /// A file's bytes up to this offset.
    File(Ino, u64),
    /// All of a file that a program has written to, as the copy of a sparse file is: closing it means it is finished.
    Close(Ino),
    /// The bytes of every file.
    All,
}

impl<F: FileSystem> Tree<F> {
    /// Notes that a file, which was `old` bytes long, has changed its size.
    pub(super) fn note_size(&mut self, ino: Ino, old: u64) {
        let written = self.unwritten.remove(&ino).unwrap_or(old);
        if self.nodes.get(ino).is_ok_and(|node| written < node.entry.size) {
            self.unwritten.insert(ino, written);
        }
    }

    /// Comes before a write that ends at `end`. The volume fills any gap before it.
    pub(super) fn note_write(&mut self, ino: Ino, end: u64) {
        if let Some(written) = self.unwritten.get_mut(&ino) {
            *written = end.max(*written);
            self.note_size(ino, end);
        }
    }

    /// Makes a file reach `end` if a write from `offset` would leave a long gap, so that it is filled in steps.
    pub fn prepare_gap(&mut self, ino: Ino, offset: u64, end: u64) -> Answer<()> {
        if offset > self.nodes.get(ino)?.entry.size + SHORT_WAIT { self.resize(ino, end) } else { Ok(()) }
    }

    /// Each file that lacks zeros for `need`, and how many.
    fn lacking(&self, need: Need) -> impl Iterator<Item = (Ino, u64)> {
        let (files, end) = match need {
            Need::File(ino, end) => (ino..=ino, end),
            Need::Close(ino) if self.nodes.get(ino).is_ok_and(|node| node.written) => (ino..=ino, u64::MAX),
            Need::Close(ino) => (ino..=ino, 0),
            Need::All => (Ino::MIN..=Ino::MAX, u64::MAX),
        };
        self.unwritten.range(files).filter_map(move |(&ino, &written)| {
            let lacking = self.nodes.get(ino).ok()?.entry.size.min(end).checked_sub(written)?;
            (lacking > 0).then_some((ino, lacking))
        })
    }

    pub fn is_long_wait(&self, need: Need) -> bool {
        self.lacking(need).map(|(_, zeros)| zeros).fold(0, u64::saturating_add) > SHORT_WAIT
    }

    /// Takes one step, if `need` calls for one.
    pub fn write_zeros_for(&mut self, need: Need) -> bool {
        let next = self.lacking(need).next();
        next.map(|(ino, lacking)| self.write_zeros(ino, lacking)).is_some()
    }

    /// Takes one step for a file that no program is about to fill with its own data, if there is one.
    pub(super) fn write_spare_zeros(&mut self, is_idle: bool) -> bool {
        let is_closed = |ino| self.nodes.get(ino).is_ok_and(|node| node.opens == 0);
        let next = self.lacking(Need::All).find(|(ino, _)| is_idle || is_closed(*ino));
        next.map(|(ino, lacking)| self.write_zeros(ino, lacking)).is_some()
    }

    fn write_zeros(&mut self, ino: Ino, lacking: u64) {
        self.flush_if_due(Instant::now());
        self.write_gathered_of(ino);
        let Some(&offset) = self.unwritten.get(&ino) else { return };
        let length = lacking.min(u64::from(CHUNK) - offset % u64::from(CHUNK));
        self.flushing.bytes += length;
        let zeros = Payload::Zeros(length as u32);
        match self.nodes.id(ino).and_then(|id| self.link.call(|volume| volume.write(id, offset, &zeros))) {
            Ok(()) => self.note_write(ino, offset + length),
            Err(errno) => {
                self.unwritten.remove(&ino);
                self.write_was_lost(ino, errno);
            }
        }
        if !self.unwritten.contains_key(&ino) {
            self.note_change();
            self.note_unflushed(ino);
            self.forget(ino, 0);
        }
    }

    /// Runs a flush with each such file cut off where its zeros are missing, so that it has none to write.
    pub(super) fn without_unwritten(&mut self, flush: impl FnOnce(&mut Self) -> Answer<()>) -> Answer<()> {
        let files = Vec::from_iter(self.unwritten.clone());
        let set_size = |tree: &mut Self, ino, size| {
            tree.nodes.id(ino).and_then(|id| tree.link.call(|volume| volume.set_size(id, size)))
        };
        // If this fails, the flush only takes longer.
        files.iter().for_each(|&(ino, written)| _ = set_size(self, ino, written));
        let flushed = flush(self);
        for (ino, _) in files {
            if let Err(errno) =
                self.nodes.get(ino).map(|node| node.entry.size).and_then(|size| set_size(self, ino, size))
            {
                self.unwritten.remove(&ino);
                self.write_was_lost(ino, errno);
            }
        }
        flushed
    }
}
