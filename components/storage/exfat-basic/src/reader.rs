//! A disk as the `Read + Seek` that most parsers take.

use std::io::{self, Read, Seek, SeekFrom};
use std::iter;

use usbstack_storage::{Data, Disk, Error, ErrorKind, Form};

/// The parser reads 32 bytes at a time and seeks at every cluster, which would empty a `BufReader`.
const BUFFER_BYTES: u64 = 64 << 10;

pub struct Reader<D> {
    disk: D,
    size: u64,
    position: u64,
    buffer: Data,
    buffer_start: u64,
}

impl<D: Disk> Reader<D> {
    pub fn new(disk: D) -> Self {
        Self { size: disk.info().size, disk, position: 0, buffer: Vec::new().into(), buffer_start: 0 }
    }
}

impl<D: Disk> Read for Reader<D> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.size {
            return Ok(0);
        }
        if !(self.buffer_start..self.buffer_start + self.buffer.len() as u64).contains(&self.position) {
            let length = BUFFER_BYTES.min(self.size - self.position) as u32;
            self.buffer = self.disk.read_data(self.position, length, Form::Held, &[]).map_err(io::Error::other)?;
            self.buffer_start = self.position;
        }
        let length = (&self.buffer[(self.position - self.buffer_start) as usize..]).read(out)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl<D> Seek for Reader<D> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// The disk's own error if that is the cause, or else the parser's words.
pub fn explain(error: &(dyn std::error::Error + 'static)) -> Error {
    let causes = || iter::successors(Some(error), |error| error.source());
    let from_disk = causes().find_map(|cause| cause.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref::<Error>());
    from_disk.cloned().unwrap_or_else(|| {
        ErrorKind::Damaged
            .because(causes().fold("exfat-basic".into(), |text: String, cause| format!("{text}: {cause}")))
    })
}
