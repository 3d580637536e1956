//! Opening, reading and writing files.

use std::io::IoSlice;
use std::mem;
use std::time::Instant;

use usbstack_storage::{ErrorKind, FileSystem, Payload};

use super::Tree;
use crate::Answer;
use crate::check::SECTOR;
use crate::nodes::{Ino, Place};
use crate::read_ahead::CHUNK;

/// Small writes that follow each other, which go to the volume as one. A stick is slow at small writes.
#[derive(Default)]
pub struct Gathered {
    ino: Ino,
    offset: u64,
    bytes: Vec<u8>,
}

impl Gathered {
    fn is_full(&self) -> bool {
        self.bytes.len() >= CHUNK as usize
    }

    fn goes_on_at(&self, ino: Ino, offset: u64) -> bool {
        !self.bytes.is_empty() && !self.is_full() && self.ino == ino && self.offset + self.bytes.len() as u64 == offset
    }

    /// A first write that ends inside a sector is most likely all of a small file.
    fn is_whole_file(&self) -> bool {
        self.offset == 0 && !self.bytes.len().is_multiple_of(SECTOR as usize)
    }
}

impl<F: FileSystem> Tree<F> {
    pub fn open(&mut self, ino: Ino, truncate: bool) -> Answer<()> {
        self.link.check_present()?;
        self.nodes.id(ino)?;
        if truncate {
            if self.nodes.get(ino)?.found_by_alias {
                return Err(self.case_clash(ino));
            }
            self.resize(ino, 0)?;
        }
        self.nodes.get_mut(ino)?.opens += 1;
        self.open_files += 1;
        Ok(())
    }

    pub fn release(&mut self, ino: Ino) {
        // Writes through a mapping come after close, so no program can hear of a failure here.
        _ = self.store(ino);
        let Ok(node) = self.nodes.get_mut(ino) else { return };
        node.opens -= 1;
        self.open_files -= 1;
        if node.opens == 0 {
            (node.failure, node.written) = (None, false);
            if node.place == Place::Hidden {
                self.remove_hidden(ino);
            }
            self.read_ahead.discard(ino);
            self.forget(ino, 0);
        }
    }

    /// Gives all that is asked for, up to the end of the file: the kernel takes less for the end.
    pub fn read(&mut self, ino: Ino, offset: u64, length: u32) -> Answer<Vec<IoSlice<'_>>> {
        self.write_gathered_of(ino);
        self.nodes.id(ino)?;
        let file = &self.nodes.get(ino)?.entry;
        let range = offset.min(file.size)..offset.saturating_add(length.into()).min(file.size);
        let read_ahead = &mut self.read_ahead;
        self.link
            .call(move |volume| read_ahead.read(volume, ino, file, range).map_err(|error| error.context(&file.name)))
    }

    pub fn write(&mut self, ino: Ino, offset: u64, data: &[u8]) -> Answer<()> {
        // Under a stream of writes, the thread that flushes may not get its turn.
        self.flush_if_due(Instant::now());
        self.begin_change()?;
        let (id, end) = (self.nodes.id(ino)?, offset.saturating_add(data.len() as u64));
        self.check_size(ino, end)?;
        self.read_ahead.discard(ino);
        let follows = self.gathered.goes_on_at(ino, offset);
        if !follows {
            self.write_gathered();
        }
        self.nodes.get(ino)?.failure.map_or(Ok(()), Err)?;
        self.note_write(ino, end);
        self.note_unflushed(ino);
        self.flushing.bytes += data.len() as u64;
        if follows || self.may_gather(ino, offset, data)? {
            if !follows {
                (self.gathered.ino, self.gathered.offset) = (ino, offset);
            }
            self.gathered.bytes.extend_from_slice(data);
        } else {
            let written = self.change(|volume| volume.write(id, offset, &Payload::Bytes(data.to_vec())));
            written.inspect_err(|_| self.refresh_size(ino))?;
        }
        let node = self.nodes.get_mut(ino)?;
        (node.entry.size, node.written) = (node.entry.size.max(end), true);
        self.touch(ino);
        self.nodes.get(ino)?.failure.map_or(Ok(()), Err)
    }

    /// Only while there is surely room, so that a full stick fails the very write that does not fit.
    fn may_gather(&mut self, ino: Ino, offset: u64, data: &[u8]) -> Answer<bool> {
        let most = 2 * u64::from(CHUNK) + u64::from(self.geometry.cluster);
        Ok(data.len() < CHUNK as usize && offset <= self.nodes.get(ino)?.entry.size && self.free_space()? >= most)
    }

    /// Comes after the answer to a write, so that the volume works while the program is on the way to its next call.
    pub fn write_if_ready(&mut self) {
        if self.gathered.is_full() || self.gathered.is_whole_file() {
            self.write_gathered();
        }
    }

    pub(super) fn write_gathered_of(&mut self, ino: Ino) {
        if self.gathered.ino == ino {
            self.write_gathered();
        }
    }

    /// A failure is kept for the file's next write, close or fsync.
    pub(super) fn write_gathered(&mut self) {
        if self.gathered.bytes.is_empty() {
            return;
        }
        let Gathered { ino, offset, bytes } = mem::take(&mut self.gathered);
        let (Ok(id), payload) = (self.nodes.id(ino), Payload::Bytes(bytes)) else { return };
        if let Err(errno) = self.catch_up(|volume| volume.write(id, offset, &payload)) {
            self.write_was_lost(ino, errno);
        }
        if let Payload::Bytes(mut bytes) = payload {
            bytes.clear();
            self.gathered.bytes = bytes;
        }
    }

    pub(super) fn resize(&mut self, ino: Ino, size: u64) -> Answer<()> {
        let id = self.nodes.id(ino)?;
        self.check_size(ino, size)?;
        self.read_ahead.discard(ino);
        self.change(|volume| volume.set_size(id, size)).inspect_err(|_| self.refresh_size(ino))?;
        let old = mem::replace(&mut self.nodes.get_mut(ino)?.entry.size, size);
        self.note_size(ino, old);
        self.note_unflushed(ino);
        self.touch(ino);
        Ok(())
    }

    /// Makes the file at least this long.
    pub fn allocate(&mut self, ino: Ino, size: u64) -> Answer<()> {
        if size > self.nodes.get(ino)?.entry.size { self.resize(ino, size) } else { Ok(()) }
    }

    fn check_size(&mut self, ino: Ino, size: u64) -> Answer<()> {
        let (most, file) = (self.geometry.max_file_size, &self.nodes.get(ino)?.entry);
        if size <= most {
            return Ok(());
        }
        let error = ErrorKind::TooLarge.because(format!("a file on this volume can hold {most} bytes at most"));
        Err(self.link.refuse(&error.context(&file.name)))
    }

    /// A change that failed may have been made in part.
    pub(super) fn refresh_size(&mut self, ino: Ino) {
        if let (Ok(stored), Ok(node)) = (self.stat(ino), self.nodes.get_mut(ino)) {
            node.entry.size = stored.size;
            self.note_size(ino, stored.size);
        }
    }
}
