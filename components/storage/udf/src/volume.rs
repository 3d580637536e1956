//! The descriptors of the volume as a whole (part 3).

use std::collections::BTreeMap;

use usbstack_read_only_fs::{PageCache, damaged, is_local, slice, unsupported, view};
use usbstack_storage::{Disk, Result};
use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U32};

use crate::allocation::LongAd;
use crate::tag::{self, Tag};
use crate::text;

const BLOCK_SIZES: [u64; 5] = [2048, 512, 4096, 1024, 8192];
const MAX_DESCRIPTORS: usize = 1024;
const MAX_REVISION: u16 = 0x0260;
const OPEN: u32 = 0;

#[derive(Clone, Copy, FromBytes)]
#[repr(C)]
struct Extent {
    length: U32,
    block: U32,
}

/// 3/10.5.
#[derive(FromBytes)]
#[repr(C)]
pub struct PartitionDescriptor {
    _tag: Tag,
    sequence: U32,
    _flags: U16,
    number: U16,
    _contents_and_access: [u8; 164],
    pub start: U32,
    pub blocks: U32,
}

/// 3/10.6. The partition maps follow it.
#[derive(FromBytes)]
#[repr(C)]
pub struct LogicalVolume {
    _tag: Tag,
    sequence: U32,
    _character_set: [u8; 64],
    label: [u8; 128],
    block_size: U32,
    _domain: [u8; 32],
    pub file_set: LongAd,
    maps_length: U32,
    pub maps: U32,
    _implementation_flags: u8,
    pub implementation: [u8; 159],
    integrity: Extent,
}

/// 3/10.10. Each partition's free blocks follow it, then their sizes, and then UDF's own fields.
#[derive(FromBytes)]
#[repr(C)]
struct Integrity {
    _tag_and_time: [u8; 28],
    kind: U32,
    next: Extent,
    _contents: [u8; 32],
    partitions: U32,
    own_length: U32,
}

/// Where the least revision that can read the volume lies in those own fields.
const READ_REVISION: usize = 40;

pub struct Descriptors {
    pub block: u64,
    pub logical: LogicalVolume,
    pub maps: Vec<u8>,
    pub partitions: BTreeMap<u16, PartitionDescriptor>,
}

/// The id and the bytes of a descriptor.
fn descriptor(cache: &mut PageCache<impl Disk>, size: u64, block: u32) -> Result<(u16, Vec<u8>)> {
    let mut bytes = vec![0; size as usize];
    cache.read(u64::from(block) * size, &mut bytes, 0)?;
    Ok((tag::verify(&bytes, Some(block))?, bytes))
}

/// `None` in place of an error that leaves other places worth a try.
fn found<T>(result: Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|error| if is_local(&error) { Ok(None) } else { Err(error) })
}

/// The size of a block, and the main and the reserve sequence of descriptors (3/10.2).
fn anchor(cache: &mut PageCache<impl Disk>) -> Result<(u64, [Extent; 2])> {
    let disk = cache.info().size;
    let places = |size: u64| [256, (disk / size).saturating_sub(1), (disk / size).saturating_sub(257), 512];
    for (size, block) in (0..4).flat_map(|index| BLOCK_SIZES.map(|size| (size, places(size)[index]))) {
        if let Some((tag::ANCHOR, bytes)) = found(descriptor(cache, size, block as u32))? {
            return Ok((size, view(&bytes, size_of::<Tag>())?));
        }
    }
    Err(damaged("it has no anchor descriptor"))
}

impl Descriptors {
    pub fn read(cache: &mut PageCache<impl Disk>) -> Result<Self> {
        let (block, [main, reserve]) = anchor(cache)?;
        let descriptors = match Self::of_sequence(cache, block, main) {
            Err(error) if is_local(&error) => {
                let descriptors = found(Self::of_sequence(cache, block, reserve))?.ok_or_else(|| error.clone())?;
                log::warn!("{error}; the reserve descriptors are used");
                descriptors
            }
            descriptors => descriptors?,
        };
        if u64::from(descriptors.logical.block_size) != block {
            return Err(damaged("its descriptors disagree on the size of a block"));
        }
        Ok(descriptors)
    }

    /// Of descriptors for one thing, that with the highest number counts (3/8.4.3).
    fn of_sequence(cache: &mut PageCache<impl Disk>, block: u64, mut rest: Extent) -> Result<Self> {
        let (mut logical, mut partitions) = (None::<(LogicalVolume, _)>, BTreeMap::<_, PartitionDescriptor>::new());
        let mut fault = None;
        for _ in 0..MAX_DESCRIPTORS {
            let Some(length) = rest.length.get().checked_sub(block as u32) else { break };
            let read = descriptor(cache, block, rest.block.get());
            rest = Extent { length: length.into(), block: rest.block.get().wrapping_add(1).into() };
            // A block that was never written ends the sequence too.
            let Some((id, bytes)) = found(read.inspect_err(|error| fault = Some(error.clone())))? else { break };
            match id {
                tag::TERMINATOR => break,
                tag::POINTER => rest = view(&bytes, size_of::<Tag>() + 4)?,
                tag::PARTITION => {
                    let new: PartitionDescriptor = view(&bytes, 0)?;
                    if partitions.get(&new.number.get()).is_none_or(|old| old.sequence <= new.sequence) {
                        partitions.insert(new.number.get(), new);
                    }
                }
                tag::LOGICAL_VOLUME => {
                    let new: LogicalVolume = view(&bytes, 0)?;
                    let maps = slice(&bytes, size_of::<LogicalVolume>(), new.maps_length.get() as usize)?.to_vec();
                    logical = logical.filter(|(old, _)| old.sequence > new.sequence).or(Some((new, maps)));
                }
                _ => {}
            }
        }
        let whole = logical.filter(|_| !partitions.is_empty());
        let (logical, maps) = whole.ok_or_else(|| fault.unwrap_or_else(|| damaged("it describes no volume")))?;
        Ok(Self { block, logical, maps, partitions })
    }

    pub fn label(&self) -> String {
        text::field(&self.logical.label)
    }

    /// The free bytes, and whether the volume is still open. The last descriptor of their sequence counts.
    pub fn integrity(&self, cache: &mut PageCache<impl Disk>) -> Result<(u64, bool)> {
        let (mut block, mut last) = (self.logical.integrity.block.get(), None);
        for _ in 0..MAX_DESCRIPTORS {
            let Some((tag::INTEGRITY, bytes)) = found(descriptor(cache, self.block, block))? else { break };
            let next = view::<Integrity>(&bytes, 0)?.next;
            (block, last) = (if next.length == 0 { block.wrapping_add(1) } else { next.block.get() }, Some(bytes));
        }
        let bytes = last.ok_or_else(|| damaged("it has no integrity descriptor"))?;
        let integrity: Integrity = view(&bytes, 0)?;
        let table = 4 * integrity.partitions.get().min(u16::MAX.into()) as usize;
        let own = slice(&bytes, size_of::<Integrity>() + 2 * table, integrity.own_length.get() as usize)?;
        if let Some(revision) = view::<U16>(own, READ_REVISION).ok().filter(|revision| *revision > MAX_REVISION) {
            log::warn!("{}", unsupported(format_args!("UDF {:x}.{:02x}", revision.get() >> 8, revision.get() & 0xFF)));
        }
        // A later partition lies inside the first, or has no count.
        let free = Some(view::<U32>(&bytes, size_of::<Integrity>())?.get()).filter(|free| *free != u32::MAX);
        Ok((u64::from(free.unwrap_or(0)) * self.block, integrity.kind == OPEN))
    }
}
