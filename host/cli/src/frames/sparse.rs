//! A file that takes no room for its zeros, and its SHA-256.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use usbstack_files::shared::CHUNK;

use super::hasher::Hasher;

/// The smallest hole on most file systems.
const BLOCK: usize = 4096;

pub struct Sparse {
    pub file: File,
    /// Up to here it may hold other bytes than zeros where nothing has been put.
    old_size: u64,
    /// Of the bytes before `hashed`. While they come in order, the file need not be read again.
    hash: Hasher,
    hashed: u64,
}

fn is_blank(block: &[u8]) -> bool {
    [0; BLOCK].starts_with(block)
}

impl Sparse {
    pub fn new(file: File, size: u64) -> io::Result<Self> {
        let old_size = file.metadata()?.len();
        file.set_len(size).map(|()| Self { file, old_size, hash: Hasher::default(), hashed: 0 })
    }

    pub fn put(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if offset == self.hashed {
            self.hash.update(bytes);
            self.hashed += bytes.len() as u64;
        } else if offset < self.hashed {
            (self.hash, self.hashed) = Default::default();
        }
        let blocks = Vec::from_iter(bytes.chunks(BLOCK).map(is_blank));
        let mut start = 0;
        for run in blocks.chunk_by(|one, other| one == other) {
            let (part, at) = (&bytes[start..bytes.len().min(start + run.len() * BLOCK)], offset + start as u64);
            if !run[0] || at < self.old_size && !self.is_blank_at(at, part.len())? {
                self.file.seek(SeekFrom::Start(at))?;
                self.file.write_all(part)?;
            }
            start += part.len();
        }
        Ok(())
    }

    fn is_blank_at(&mut self, offset: u64, length: usize) -> io::Result<bool> {
        let mut old = vec![0; length];
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.read_exact(&mut old).map(|()| old.chunks(BLOCK).all(is_blank))
    }

    /// In hex. `tell` gets how far it has come, if the file must be read for it.
    pub fn sha256(mut self, tell: impl Fn(u64)) -> io::Result<String> {
        let mut buffer = vec![0; CHUNK as usize];
        self.file.seek(SeekFrom::Start(self.hashed))?;
        while let length @ 1.. = self.file.read(&mut buffer)? {
            self.hash.update(&buffer[..length]);
            self.hashed += length as u64;
            tell(self.hashed);
        }
        Ok(self.hash.finish())
    }
}
