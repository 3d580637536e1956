//! Allocation descriptors (4/14.14), which say where a file's bytes lie.

use usbstack_read_only_fs::{Data, Runs, damaged, slice, unsupported, view};
use usbstack_storage::{Disk, ErrorKind, Result};
use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U32};

use crate::icb::Icb;
use crate::{Reader, tag};

// The kinds that a file can have.
const SHORT: u16 = 0;
const LONG: u16 = 1;
const INLINE: u16 = 3;

// The two upper bits of a length.
const RECORDED: u32 = 0;
const MORE_DESCRIPTORS: u32 = 3;

/// Blocks of descriptors for one file.
const MAX_CONTINUATIONS: usize = 1 << 13;
/// In an allocation extent descriptor (4/14.5): the length of its descriptors, which follow.
const CONTINUATION_LENGTH: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub partition: u16,
    pub block: u32,
}

#[derive(FromBytes)]
#[repr(C)]
pub struct LongAd {
    pub length: U32,
    block: U32,
    partition: U16,
    _implementation: [u8; 6],
}

impl LongAd {
    pub fn address(&self) -> Address {
        Address { partition: self.partition.get(), block: self.block.get() }
    }
}

impl Address {
    pub fn key(self) -> u64 {
        u64::from(self.partition) << 32 | u64::from(self.block)
    }

    pub fn of_key(key: u64) -> Self {
        Self { partition: (key >> 32) as u16, block: key as u32 }
    }
}

impl<D: Disk> Reader<D> {
    pub(crate) fn runs(&mut self, icb: &Icb) -> Result<Runs> {
        let width = match icb.allocation {
            SHORT => 8,
            LONG => size_of::<LongAd>(),
            other => return Err(unsupported(format_args!("allocation of the kind {other}"))),
        };
        let (mut runs, mut descriptors) = (Runs::default(), icb.descriptors.clone());
        'blocks: for _ in 0..MAX_CONTINUATIONS {
            for descriptor in descriptors.chunks_exact(width) {
                let [word, block] = view::<[U32; 2]>(descriptor, 0)?.map(U32::get);
                let partition =
                    if width == 8 { icb.address.partition } else { view::<LongAd>(descriptor, 0)?.partition.get() };
                let (address, length) = (Address { partition, block }, u64::from(word & (u32::MAX >> 2)));
                match word >> 30 {
                    _ if length == 0 || runs.size() >= icb.size => break,
                    RECORDED => self.push_places(address, length, &mut runs)?,
                    MORE_DESCRIPTORS => {
                        let more = self.descriptor(address, &[tag::ALLOCATION_EXTENT])?;
                        let length = view::<U32>(&more, CONTINUATION_LENGTH)?.get() as usize;
                        descriptors = slice(&more, CONTINUATION_LENGTH + 4, length)?.into();
                        continue 'blocks;
                    }
                    _ => runs.push(None, length)?,
                }
            }
            return Ok(runs);
        }
        Err(damaged("a file's allocation descriptors do not end"))
    }

    pub(crate) fn data<M>(&mut self, icb: &Icb) -> Result<Data<M>> {
        if icb.allocation == INLINE {
            Ok(Data::Inline(icb.descriptors.clone()))
        } else {
            self.runs(icb).map(Data::Runs)
        }
    }

    /// Some bytes of a file that is metadata.
    pub(crate) fn part_of(&mut self, data: &Data<()>, offset: u64, length: usize) -> Result<Vec<u8>> {
        match data {
            Data::Runs(runs) => runs.read(&mut self.cache, offset, length),
            Data::Inline(bytes) => slice(bytes, offset.try_into().unwrap_or(usize::MAX), length).map(Vec::from),
            _ => unreachable!("`data` gives no other kind"),
        }
    }

    /// All of such a file, if it has at most `limit` bytes.
    pub(crate) fn content(&mut self, icb: &Icb, limit: u64) -> Result<Vec<u8>> {
        if icb.size > limit {
            return Err(ErrorKind::Limit.because(format!("a link or a table has more than {limit} bytes")));
        }
        self.data(icb).and_then(|data| self.part_of(&data, 0, icb.size as usize))
    }
}
