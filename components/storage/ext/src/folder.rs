//! Folders. The index of a hashed one hides in free entries, so every folder reads as a plain list.

use usbstack_read_only_fs::{Name, Piece, Slot, damaged, slice, view};
use usbstack_storage::{Disk, Result};
use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U32};

use crate::inode::flag;
use crate::map::Map;
use crate::node::encrypted;
use crate::{Reader, checksum};

/// The free entry at the end of a block, which the block's checksum follows.
const TAIL: [u8; 8] = [0, 0, 0, 0, 12, 0, 0, 0xDE];
/// An inline folder starts with its parent's number.
const PARENT: usize = 4;
/// The length of the entry ".".
const DOT: usize = 12;
const LARGEST_BLOCK: usize = 1 << 16;

#[derive(FromBytes)]
#[repr(C)]
struct EntryHeader {
    inode: U32,
    length: U16,
    name_length: u8,
    _file_type: u8,
}

pub struct Folder {
    /// `None` if it is inline, and so is all in `block`.
    map: Option<Map>,
    size: u64,
    /// The last block that was read, and its position.
    block: Option<(u64, Vec<u8>)>,
}

impl Folder {
    pub fn open(reader: &mut Reader<impl Disk>, number: u32) -> Result<Self> {
        let inode = reader.inode(number)?;
        if inode.has(flag::ENCRYPTED) {
            return Err(encrypted());
        }
        if inode.has(flag::INLINE_DATA) {
            let entries = inode.inline_data()?.split_off(PARENT);
            return Ok(Self { map: None, size: entries.len() as u64, block: Some((0, entries)) });
        }
        match inode.folder_size() {
            size @ 1.. if size <= reader.cache.info().size => Ok(Self { map: Some(inode.map()), size, block: None }),
            size => Err(damaged(format!("a folder has {size} bytes"))),
        }
    }

    pub fn slot(&mut self, reader: &mut Reader<impl Disk>, position: u64) -> Option<Slot<u32>> {
        let size = reader.layout.block;
        let start = Some(position - position % size).filter(|_| position < self.size)?;
        let failed = |error| Slot { name: Err(error), next: start + size };
        if let Some(map) = &self.map
            && self.block.as_ref().is_none_or(|(known, _)| *known != start)
        {
            let block = match map.locate(reader, start) {
                Ok(Piece::OnDisk(place)) => reader.block(place.start / size, place.end - place.start),
                Ok(Piece::Zeros(hole)) if start > 0 => return Some(Slot { name: Ok(None), next: start + hole }),
                other => other.and_then(|_| Err(damaged("a folder lacks its first block"))),
            };
            match block.and_then(|block| verified(block, map.seed)) {
                Ok(block) => self.block = Some((start, block)),
                Err(error) => return Some(failed(error)),
            }
        }
        let found = entry(&self.block.as_ref()?.1, (position - start) as usize);
        Some(found.map_or_else(failed, |(name, length)| Slot { name: Ok(name), next: position + length as u64 }))
    }
}

/// The name at `offset`, and the length of its entry.
fn entry(block: &[u8], offset: usize) -> Result<(Option<Name<u32>>, usize)> {
    let header: EntryHeader = view(block, offset)?;
    let length = match header.length.get() {
        0 | u16::MAX if block.len() == LARGEST_BLOCK => LARGEST_BLOCK,
        length => length.into(),
    };
    let name =
        slice(block, offset, length).and_then(|it| slice(it, size_of::<EntryHeader>(), header.name_length.into()));
    let name =
        name.ok().filter(|_| length.is_multiple_of(4)).ok_or_else(|| damaged("a block of a folder is invalid"))?;
    let is_shown = header.inode != 0 && !matches!(name, b"." | b"..");
    Ok((is_shown.then(|| Name { bytes: name.into(), target: header.inode.get() }), length))
}

/// A block of the index has no names, and a checksum of another kind.
fn is_index(block: &[u8]) -> bool {
    let reaches_end = |offset| matches!(entry(block, offset), Ok((None, length)) if offset + length == block.len());
    reaches_end(0) || matches!(entry(block, 0), Ok((None, DOT))) && reaches_end(DOT)
}

fn verified(block: Vec<u8>, seed: Option<u32>) -> Result<Vec<u8>> {
    let (entries, tail) = block.split_at(block.len() - TAIL.len() - 4);
    match seed {
        Some(seed)
            if !is_index(&block) && tail.strip_prefix(&TAIL) != Some(&checksum(seed, &[entries]).to_le_bytes()) =>
        {
            Err(damaged("a block of a folder has a wrong checksum"))
        }
        _ => Ok(block),
    }
}
