//! A disk as it would be after its journal was replayed. Nothing is written.

use std::collections::BTreeMap;

use usbstack_read_only_fs::damaged;
use usbstack_storage::{Chunk, Disk, DiskInfo, Error, ErrorKind, Extent, Form, Payload, Result};

use crate::{checksum, journal};

/// The new content of a block.
#[derive(Clone, Copy)]
pub struct Change {
    /// The block of the journal that has it, by its number on the volume.
    pub source: u64,
    /// It starts with the journal's magic number, which the copy has zeros for.
    pub is_escaped: bool,
    /// The seed, the bits that count, and their value.
    pub checksum: Option<[u32; 3]>,
}

pub struct Changes {
    /// The size of a block.
    pub block: u64,
    pub blocks: BTreeMap<u64, Change>,
}

pub struct Replayed<D> {
    disk: D,
    changes: Changes,
}

impl<D> Replayed<D> {
    pub fn new(disk: D) -> Self {
        Self { disk, changes: Changes { block: 1, blocks: BTreeMap::new() } }
    }

    pub fn with(self, changes: Changes) -> Self {
        Self { changes, ..self }
    }
}

fn refusal() -> Error {
    ErrorKind::ReadOnly.because("ext is read-only")
}

impl<D: Disk> Disk for Replayed<D> {
    type Transfer = D::Transfer;

    fn info(&self) -> DiskInfo {
        self.disk.info()
    }

    fn command_cost(&self) -> u32 {
        self.disk.command_cost()
    }

    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<D::Transfer>> {
        let size = self.changes.block;
        let mut changed = self.changes.blocks.range(offset / size..(offset + u64::from(length)).div_ceil(size));
        let (number, change) = match changed.next() {
            None => return self.disk.read(offset, length, form, next),
            Some((number, _)) if number * size > offset => {
                return self.disk.read(offset, (number * size - offset) as u32, form, &[]);
            }
            Some(first) => first,
        };
        let mut bytes = vec![0; size as usize];
        if (change.source + 1) * size > self.disk.info().size {
            return Err(damaged("the journal lies past the end of the disk"));
        }
        self.disk.read_exact(change.source * size, &mut bytes)?;
        if change.checksum.is_some_and(|[seed, bits, value]| checksum(seed, &[&bytes]) & bits != value) {
            // As for a bad sector, so that the cache and merged reads lose only this block.
            return Err(ErrorKind::Device.because(format!("the journal's copy of block {number} has a wrong checksum")));
        }
        if change.is_escaped {
            bytes[..4].copy_from_slice(&journal::MAGIC.to_be_bytes());
        }
        bytes.drain(..(offset % size) as usize);
        bytes.truncate(length as usize);
        Ok(Chunk::Bytes(bytes))
    }

    fn write(&mut self, _: u64, _: &Payload) -> Result<()> {
        Err(refusal())
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn set_format(&mut self, _: &str) -> Result<()> {
        Err(refusal())
    }
}
