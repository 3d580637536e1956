//! The `block` interface.

#[doc(hidden)]
pub mod export;
mod import;

pub use import::{ImportedBlock, ImportedDisk};

use crate::{
    Chunk, Data, DiskId, DiskInfo, Error, ErrorKind, Extent, Form, OpenOptions, Parcel, Payload, Result, Selector,
    Transfer, chunk,
};

const LEAST_TO_HAND_OFF: usize = 4096;

/// A source of disks: a transport such as bulk-only, or a layer over one, such as a partition table.
pub trait Block {
    /// A disk that this source has opened.
    type Disk: Disk;

    /// The disks that `selector` means, in order of unit and partition. Never empty: the error says why there is none.
    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>>;
    /// Opens a listed disk. Opening one that is not writable for writing gives [`ErrorKind::ReadOnly`].
    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Self::Disk>;
}

/// An open disk: a whole logical unit, or a partition. Offsets and lengths are in bytes.
///
/// Dropping it does not flush.
pub trait Disk {
    /// The USB transfer that a [`Chunk::Held`] from this disk keeps its bytes in.
    type Transfer: Transfer;

    /// The disk's id, size and block size.
    fn info(&self) -> DiskInfo;
    /// Reads at least one byte and at most `length`, from any offset. Ask again for the rest.
    ///
    /// `next` lists the ranges that will be wanted next, which the driver may start on.
    ///
    /// Answer by value with [`Chunk::Bytes`]: the bindings pack it if it crosses a link.
    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<Self::Transfer>>;
    /// Writes whole blocks. It may return once the write is submitted; the next call then reports a failure.
    fn write(&mut self, offset: u64, data: &Payload) -> Result<()>;
    /// Returns when every earlier write is on the medium.
    fn flush(&mut self) -> Result<()>;
    /// Says which file system the disk now holds, such as `"exfat"`, for a partition table to record.
    fn set_format(&mut self, format: &str) -> Result<()>;

    /// How many bytes the drive moves in the time that one more command takes, or 0 if that is not known.
    /// Ranges that lie closer than this are best read or written as one.
    fn command_cost(&self) -> u32 {
        0
    }

    /// As [`write`](Self::write). A driver that keeps the data, or only passes it on, need not copy it.
    fn write_parcel(&mut self, offset: u64, data: &Parcel) -> Result<()> {
        self.write(offset, &data.payload())
    }

    /// As [`read`](Self::read), with the bytes brought into memory.
    fn read_data(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Data> {
        chunk::fetch(length, form, |form| self.read(offset, length, form, next))
    }

    /// Fills `buffer`. A page or more is handed off, so that the layers below need not copy it.
    fn read_exact(&mut self, mut offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            let form = if buffer.len() >= LEAST_TO_HAND_OFF { Form::Held } else { Form::Lines };
            let data = self.read_data(offset, buffer.len().try_into().unwrap_or(u32::MAX), form, &[])?;
            let Some(filled) = buffer.split_off_mut(..data.len()).filter(|filled| !filled.is_empty()) else {
                return Err(ErrorKind::Protocol.because(format!("the disk gave a wrong length at byte {offset}")));
            };
            filled.copy_from_slice(&data);
            offset += data.len() as u64;
        }
        Ok(())
    }
}

impl DiskId {
    /// Refuses a write to this disk because an `earlier` one, which the user may mean, could not be opened.
    pub fn refusal_after(self, earlier: Error) -> Error {
        earlier.kind.because(format!("{earlier}; the next volume is unit {} partition {}", self.unit, self.partition))
    }
}

impl DiskInfo {
    /// Whether `read` takes this range.
    pub fn check_read(&self, offset: u64, length: u64) -> Result<()> {
        if length == 0 || offset.checked_add(length).is_none_or(|end| end > self.size) {
            let message = format!("{length} bytes at {offset} are outside the disk's {} bytes", self.size);
            return Err(ErrorKind::InvalidArgument.because(message));
        }
        Ok(())
    }

    /// Whether `write` takes this range.
    pub fn check_write(&self, offset: u64, length: u64) -> Result<()> {
        let block = u64::from(self.block_size);
        if !offset.is_multiple_of(block) || !length.is_multiple_of(block) {
            let message = format!("{length} bytes at {offset} are not whole {block}-byte blocks");
            return Err(ErrorKind::InvalidArgument.because(message));
        }
        self.check_read(offset, length)
    }
}
