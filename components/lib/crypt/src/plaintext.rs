//! An unlocked disk.

use std::rc::Rc;

use rangemap::RangeMap;
use usbstack_storage::{Chunk, Disk, DiskInfo, Error, ErrorKind, Extent, Form, Payload, Result};

use crate::Cipher;

/// One command at SuperSpeed.
const MAX_READ: u64 = 1 << 20;
/// What is decrypted in the time of a command. Reading a wider gap between two files does not pay.
const MAX_COMMAND_COST: u32 = 8 << 10;

/// Where some of the plaintext comes from.
#[derive(Clone, PartialEq, Eq)]
pub enum Region {
    /// From this much further along the disk, through the cipher.
    Encrypted(u64),
    /// From this much further along the disk, as it is.
    Plain(u64),
    /// The format keeps its own structures there.
    Zeros,
    /// These bytes start the plaintext.
    Header(Rc<[u8]>),
    /// It cannot be read, for this reason.
    Lost(&'static str),
}

/// What a header says of the plaintext.
pub struct Layout {
    /// Such as "LUKS2".
    pub format: &'static str,
    /// In bytes, and whole sectors.
    pub size: u64,
    /// A size that a disk's block can have.
    pub sector: u32,
    /// They cover the plaintext, in whole sectors.
    pub regions: RangeMap<u64, Region>,
    /// `None` if no region is encrypted.
    pub cipher: Option<Cipher>,
    /// Where on the disk the cipher's position 0 is.
    pub origin: u64,
}

/// A disk whose reads are decrypted.
pub struct Plaintext<D> {
    below: D,
    info: DiskInfo,
    layout: Rc<Layout>,
}

impl Layout {
    /// The region that a range starts in, the whole sectors there that hold its start, and how far into those it is.
    fn sectors(&self, Extent { offset, length }: Extent) -> Option<(&Region, Extent, usize)> {
        let ((place, region), sector) = (self.regions.get_key_value(&offset)?, u64::from(self.sector));
        let start = offset - offset % sector;
        let end =
            (offset + u64::from(length)).next_multiple_of(sector).min(place.end).min(self.size).min(start + MAX_READ);
        Some((region, Extent { offset: start, length: end.checked_sub(start)? as u32 }, (offset - start) as usize))
    }

    fn stored(&self, wanted: Extent) -> Option<Extent> {
        match self.sectors(wanted)? {
            (Region::Encrypted(shift) | Region::Plain(shift), it, _) => {
                Some(Extent { offset: it.offset + shift, ..it })
            }
            _ => None,
        }
    }
}

impl<D: Disk> Plaintext<D> {
    pub(crate) fn new(below: D, layout: Rc<Layout>) -> Self {
        let whole = below.info();
        let start = whole.start.saturating_add(layout.origin);
        let info = DiskInfo { start, size: layout.size, block_size: layout.sector, writable: false, ..whole };
        Self { below, info, layout }
    }

    pub(crate) fn refusal(&self) -> Error {
        ErrorKind::ReadOnly.because(format!("{} is read-only: this driver does not write it", self.layout.format))
    }

    /// At least the first sector of `stored`, and only whole ones.
    fn fetch(&mut self, stored: Extent, next: &[Extent]) -> Result<Vec<u8>> {
        let next = Vec::from_iter(next.iter().filter_map(|&hint| self.layout.stored(hint)));
        let mut bytes = Vec::from(self.below.read_data(stored.offset, stored.length, Form::Held, &next)?);
        let came = bytes.len();
        bytes.resize(came.max(1).next_multiple_of(self.layout.sector as usize), 0);
        self.below.read_exact(stored.offset + came as u64, &mut bytes[came..]).map(|()| bytes)
    }
}

impl<D: Disk> Disk for Plaintext<D> {
    type Transfer = D::Transfer;

    fn info(&self) -> DiskInfo {
        self.info.clone()
    }

    fn command_cost(&self) -> u32 {
        self.below.command_cost().min(MAX_COMMAND_COST)
    }

    fn read(&mut self, offset: u64, length: u32, _: Form, next: &[Extent]) -> Result<Chunk<D::Transfer>> {
        self.info.check_read(offset, length.into())?;
        let layout = self.layout.clone();
        let (region, sectors, skip) = layout.sectors(Extent { offset, length }).expect("the regions cover the disk");
        let mut bytes = match (region, &layout.cipher) {
            (Region::Zeros, _) => return Ok(Chunk::Zeros(length.min(sectors.length - skip as u32))),
            (Region::Header(bytes), _) => bytes[sectors.offset as usize..].into(),
            (Region::Lost(cause), _) => return Err(ErrorKind::Device.because(format!("byte {offset} {cause}"))),
            (Region::Encrypted(shift), Some(cipher)) => {
                let mut bytes = self.fetch(Extent { offset: sectors.offset + shift, ..sectors }, next)?;
                cipher.decrypt(sectors.offset + shift - layout.origin, layout.sector as usize, &mut bytes);
                bytes
            }
            (Region::Plain(shift) | Region::Encrypted(shift), _) => {
                self.fetch(Extent { offset: sectors.offset + shift, ..sectors }, next)?
            }
        };
        bytes.drain(..skip);
        bytes.truncate(length as usize);
        Ok(Chunk::Bytes(bytes))
    }

    fn write(&mut self, _: u64, _: &Payload) -> Result<()> {
        Err(self.refusal())
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn set_format(&mut self, _: &str) -> Result<()> {
        Err(self.refusal())
    }
}
