//! File entries (4/14.9), and extended ones (4/14.17).

use usbstack_read_only_fs::{damaged, is_local, slice, view};
use usbstack_storage::{Disk, Result, Times};
use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U32, U64};

use crate::Reader;
use crate::allocation::{Address, LongAd};
use crate::tag::{self, Tag};
use crate::text::Time;

/// 4/14.6.6.
pub mod file_type {
    pub const UNSPECIFIED: u8 = 0;
    pub const FOLDER: u8 = 4;
    pub const FILE: u8 = 5;
    pub const BLOCK_DEVICE: u8 = 6;
    pub const CHARACTER_DEVICE: u8 = 7;
    pub const PIPE: u8 = 9;
    pub const SOCKET: u8 = 10;
    pub const LINK: u8 = 12;
    pub const VIRTUAL_TABLE: u8 = 248;
    pub const REAL_TIME_FILE: u8 = 249;
}

/// The strategy of a medium that is written once: the block after an entry may lead to a newer one.
const CHAINED: u16 = 4096;
const MAX_VERSIONS: usize = 1024;
const INDIRECT_TARGET: usize = 36;
const ANYONE_WRITES: u32 = 0x842;
const ALLOCATION: u16 = 0x7;

/// What both kinds start with.
#[derive(FromBytes)]
#[repr(C)]
struct Head {
    tag: Tag,
    _prior_entries: U32,
    strategy: U16,
    _parameters: [u8; 5],
    file_type: u8,
    _parent: [u8; 6],
    flags: U16,
    _owner: [U32; 2],
    permissions: U32,
    _links_and_records: [u8; 8],
    size: U64,
}

#[derive(FromBytes)]
#[repr(C)]
struct Plain {
    _head: Head,
    _blocks: U64,
    accessed: Time,
    modified: Time,
    _changed_to_unique_id: [u8; 72],
    /// Of the extended attributes and the allocation descriptors, which follow.
    lengths: [U32; 2],
}

#[derive(FromBytes)]
#[repr(C)]
struct Extended {
    _head: Head,
    _object_size_and_blocks: [U64; 2],
    accessed: Time,
    modified: Time,
    created: Time,
    _changed_to_attribute_icb: [u8; 36],
    streams: LongAd,
    _implementation_and_unique_id: [u8; 40],
    lengths: [U32; 2],
}

pub struct Icb {
    pub address: Address,
    pub file_type: u8,
    pub is_read_only: bool,
    pub size: u64,
    pub times: Times,
    /// The folder of its named streams.
    pub streams: Option<Address>,
    /// The kind of `descriptors`, which can also be the data itself.
    pub allocation: u16,
    pub descriptors: Vec<u8>,
}

impl Icb {
    fn parse(address: Address, bytes: &[u8]) -> Result<Self> {
        let head: Head = view(bytes, 0)?;
        let (start, [attributes, length], times, streams) = if head.tag.id == tag::FILE_ENTRY {
            let Plain { accessed, modified, lengths, .. } = view(bytes, 0)?;
            (
                size_of::<Plain>(),
                lengths,
                Times { created: None, modified: modified.get(), accessed: accessed.get() },
                None,
            )
        } else {
            let Extended { accessed, modified, created, streams, lengths, .. } = view(bytes, 0)?;
            let times = Times { created: created.get(), modified: modified.get(), accessed: accessed.get() };
            (size_of::<Extended>(), lengths, times, (streams.length != 0).then(|| streams.address()))
        };
        Ok(Self {
            address,
            file_type: head.file_type,
            is_read_only: head.permissions.get() & ANYONE_WRITES == 0,
            size: head.size.get(),
            times,
            streams,
            allocation: head.flags.get() & ALLOCATION,
            descriptors: slice(bytes, start.saturating_add(attributes.get() as usize), length.get() as usize)?.into(),
        })
    }
}

impl<D: Disk> Reader<D> {
    pub(crate) fn icb(&mut self, mut address: Address) -> Result<Icb> {
        for _ in 0..MAX_VERSIONS {
            let bytes = self.descriptor(address, &[tag::FILE_ENTRY, tag::EXTENDED_FILE_ENTRY])?;
            let following = Address { block: address.block.wrapping_add(1), ..address };
            let is_chained = view::<Head>(&bytes, 0)?.strategy == CHAINED;
            match is_chained.then(|| self.descriptor(following, &[tag::INDIRECT_ENTRY])) {
                Some(Ok(indirect)) if view::<LongAd>(&indirect, INDIRECT_TARGET)?.length != 0 => {
                    address = view::<LongAd>(&indirect, INDIRECT_TARGET)?.address();
                }
                Some(Err(error)) if !is_local(&error) => return Err(error),
                _ => return Icb::parse(address, &bytes),
            }
        }
        Err(damaged("a file's versions do not end"))
    }
}
