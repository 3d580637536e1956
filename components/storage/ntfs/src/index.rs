//! Folders. Their blocks are read in turn, and not as the tree that they form, so a bad one costs only its own names.

use usbstack_read_only_fs::{Name, PageCache, Runs, Slot, damaged, slice, view};
use usbstack_storage::{Disk, Result};
use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U32, U64};

use crate::mft::{Mft, Reference};
use crate::record::{kind, undo_update_sequence};

const FILE_NAMES: &[u8] = b"$I30";
/// Positions below this are in `$INDEX_ROOT`, and the blocks of `$INDEX_ALLOCATION` follow.
const FIRST_BLOCK: u64 = 64 << 10;
const MAX_BITMAP: u64 = 1 << 20;
/// Where the node's header lies, in the root and in a block.
const ROOT_NODE: usize = 16;
const BLOCK_NODE: usize = 24;
const LAST_ENTRY: u16 = 2;
/// The namespace of a short name that has a long one beside it.
const DOS: u8 = 2;

#[derive(FromBytes)]
#[repr(C)]
struct RootHeader {
    _kind_and_collation: [U32; 2],
    block_size: U32,
}

/// Both count from this header.
#[derive(FromBytes)]
#[repr(C)]
struct NodeHeader {
    first_entry: U32,
    end: U32,
}

#[derive(FromBytes)]
#[repr(C)]
struct EntryHeader {
    file: U64,
    length: U16,
    _key_length: U16,
    flags: U16,
    _padding: U16,
}

/// The start of a `$FILE_NAME`. Its times and sizes are copies that Windows lets go stale.
#[derive(FromBytes)]
#[repr(C)]
struct FileName {
    _copies: [u8; 64],
    length: u8,
    namespace: u8,
}

pub struct Index {
    root: Vec<u8>,
    block_size: u64,
    blocks: u64,
    runs: Runs,
    in_use: Vec<u8>,
    /// The last block that was read, by number.
    block: Option<(u64, Vec<u8>)>,
}

impl Index {
    pub fn open(mft: &mut Mft<impl Disk>, number: u64) -> Result<Self> {
        let file = mft.file(Reference::new(number))?;
        let find = |kind| file.find(kind, FILE_NAMES).ok_or_else(|| damaged("a folder lacks a part of its index"));
        let root = mft.value(&file, find(kind::INDEX_ROOT)?, 0)?;
        let block_size = u64::from(view::<RootHeader>(&root, 0)?.block_size.get());
        if !block_size.is_power_of_two() || !(512..=FIRST_BLOCK).contains(&block_size) {
            return Err(damaged(format!("a folder has blocks of {block_size} bytes")));
        }
        let size = find(kind::INDEX_ALLOCATION).map_or(0, |allocation| allocation.size());
        let in_use = if size > 0 { mft.value(&file, find(kind::BITMAP)?, MAX_BITMAP)? } else { Vec::new() };
        let (blocks, runs) = (size / block_size, file.runs(kind::INDEX_ALLOCATION, FILE_NAMES, &mft.geometry)?);
        // Only the blocks that the bitmap leads to are read, so a name must not be able to hide in another.
        if blocks == 0 && view::<u8>(&root, ROOT_NODE + 12)? & 1 != 0 || blocks > 8 * in_use.len() as u64 {
            return Err(damaged("a folder lacks a part of its index"));
        }
        Ok(Self { root, block_size, blocks, runs, in_use, block: None })
    }

    pub fn slot(&mut self, cache: &mut PageCache<impl Disk>, position: u64) -> Option<Slot<Reference>> {
        let Some(in_blocks) = position.checked_sub(FIRST_BLOCK) else {
            return Some(slot_in(Ok(&self.root), ROOT_NODE, 0..FIRST_BLOCK, position));
        };
        let number = Some(in_blocks / self.block_size).filter(|number| *number < self.blocks)?;
        let start = FIRST_BLOCK + number * self.block_size;
        let place = start..start + self.block_size;
        if self.in_use[number as usize / 8] >> (number % 8) & 1 == 0 {
            return Some(Slot { name: Ok(None), next: place.end });
        }
        Some(slot_in(self.block(cache, number), BLOCK_NODE, place, position))
    }

    fn block(&mut self, cache: &mut PageCache<impl Disk>, number: u64) -> Result<&[u8]> {
        let block = match self.block.take().filter(|(known, _)| *known == number) {
            Some(block) => block,
            None => {
                let mut bytes = self.runs.read(cache, number * self.block_size, self.block_size as usize)?;
                undo_update_sequence(&mut bytes, b"INDX", "a block of its index")?;
                (number, bytes)
            }
        };
        Ok(&self.block.insert(block).1)
    }
}

/// The slot at `position` of a node that has the positions `place`.
fn slot_in(node: Result<&[u8]>, header: usize, place: std::ops::Range<u64>, position: u64) -> Slot<Reference> {
    match node.and_then(|node| entry(node, header, (position - place.start) as usize)) {
        Ok((name, Some(next))) => Slot { name: Ok(name), next: place.start + next as u64 },
        ended => Slot { name: ended.map(|_| None), next: place.end },
    }
}

/// The name at `offset`, and where the next entry is. The start of a node leads to its first.
fn entry(node: &[u8], header: usize, offset: usize) -> Result<(Option<Name<Reference>>, Option<usize>)> {
    let NodeHeader { first_entry, end } = view(node, header)?;
    let entries = slice(node, header, end.get() as usize)?;
    let Some(offset) = offset.checked_sub(header) else {
        view::<EntryHeader>(entries, first_entry.get() as usize)?;
        return Ok((None, Some(header + first_entry.get() as usize)));
    };
    let entry: EntryHeader = view(entries, offset)?;
    if entry.flags.get() & LAST_ENTRY != 0 {
        return Ok((None, None));
    }
    let bytes = slice(entries, offset, entry.length.get().into())?;
    let key: FileName = view(bytes, size_of::<EntryHeader>())?;
    let name = slice(bytes, size_of::<EntryHeader>() + size_of::<FileName>(), 2 * usize::from(key.length))?;
    let target = Reference::new(entry.file.get());
    let name = (key.namespace != DOS && !target.is_system()).then(|| Name { bytes: crate::name(name), target });
    view::<EntryHeader>(entries, offset + bytes.len())?;
    Ok((name, Some(header + offset + bytes.len())))
}
