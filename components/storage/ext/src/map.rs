//! Finding a file's blocks, through a tree of extents or the older tables of block numbers.

use std::borrow::Cow;

use usbstack_read_only_fs::{Piece, damaged, slice, view};
use usbstack_storage::{Disk, Result};
use zerocopy::little_endian::{U16, U32};
use zerocopy::{FromBytes, Immutable, KnownLayout};

use crate::{Reader, checksum};

const EXTENT_MAGIC: u16 = 0xF30A;
const MAX_DEPTH: u16 = 5;
/// A longer extent is that much shorter, and has never been written.
const MAX_WRITTEN: u16 = 1 << 15;
const DIRECT_BLOCKS: usize = 12;
/// Blocks of a file have 32-bit numbers.
const MAX_BLOCKS: u64 = 1 << 32;

pub struct Map {
    pub root: [u8; 60],
    pub has_extents: bool,
    pub seed: Option<u32>,
}

#[derive(FromBytes)]
#[repr(C)]
struct NodeHeader {
    magic: U16,
    entries: U16,
    room: U16,
    depth: U16,
    _generation: U32,
}

/// In a leaf, `words` are a length and a block's high, low and middle bits. Higher up they are its low, middle and high.
#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct NodeEntry {
    first: U32,
    words: [U16; 4],
}

/// Blocks of a file that follow one another: the first one's place unless they are a hole, and their number.
type Span = (Option<u64>, u64);

fn number(low: U16, middle: U16, high: U16) -> u64 {
    u64::from(low) | u64::from(middle) << 16 | u64::from(high) << 32
}

impl Map {
    pub fn locate(&self, reader: &mut Reader<impl Disk>, offset: u64) -> Result<Piece> {
        let size = reader.layout.block;
        let (start, count) = match offset / size {
            MAX_BLOCKS.. => return Err(damaged("a file is larger than ext allows")),
            block if self.has_extents => self.in_extents(reader, block)?,
            block => self.in_tables(reader, block)?,
        };
        let Some(start) = start else { return Ok(Piece::Zeros(count * size - offset % size)) };
        Ok(Piece::OnDisk(reader.layout.offset(start)? + offset % size..reader.layout.offset(start + count - 1)? + size))
    }

    fn in_extents(&self, reader: &mut Reader<impl Disk>, block: u64) -> Result<Span> {
        let (mut node, mut end, mut depth) = (Cow::Borrowed(&self.root[..]), MAX_BLOCKS, None);
        loop {
            let header: NodeHeader = view(&node, 0)?;
            let bytes = slice(&node, size_of::<NodeHeader>(), size_of::<NodeEntry>() * usize::from(header.entries))?;
            let entries = <[NodeEntry]>::ref_from_bytes(bytes).expect("it is whole entries");
            let is_sorted = entries.is_sorted_by(|one, next| one.first < next.first);
            if header.magic != EXTENT_MAGIC
                || !is_sorted
                || depth.map_or(header.depth > MAX_DEPTH, |it| header.depth != it)
            {
                return Err(damaged("a file's tree of extents is invalid"));
            }
            let after = entries.partition_point(|entry| u64::from(entry.first) <= block);
            end = entries.get(after).map_or(end, |next| end.min(next.first.into()));
            let Some(&NodeEntry { first, words }) = entries[..after].last() else { return Ok((None, end - block)) };
            if header.depth == 0 {
                let ([length, high, low, middle], skip) = (words, block - u64::from(first));
                if length > MAX_WRITTEN || skip >= length.into() {
                    return Ok((None, end - block));
                }
                return Ok((Some(number(low, middle, high) + skip), (u64::from(length) - skip).min(end - block)));
            }
            depth = Some(header.depth.get() - 1);
            node = self.tree_block(reader, number(words[0], words[1], words[2]))?.into();
        }
    }

    fn tree_block(&self, reader: &mut Reader<impl Disk>, number: u64) -> Result<Vec<u8>> {
        let block = reader.block(number, 0)?;
        let end = size_of::<NodeHeader>() + size_of::<NodeEntry>() * usize::from(view::<NodeHeader>(&block, 0)?.room);
        match self.seed {
            Some(seed) if view::<U32>(&block, end)? != checksum(seed, &[&block[..end]]) => {
                Err(damaged(format!("block {number}, of a file's extents, has a wrong checksum")))
            }
            _ => Ok(block),
        }
    }

    fn in_tables(&self, reader: &mut Reader<impl Disk>, block: u64) -> Result<Span> {
        let (direct, indirect) = self.root.split_at(4 * DIRECT_BLOCKS);
        let Some(mut rest) = block.checked_sub(DIRECT_BLOCKS as u64) else { return Ok(span(direct, block)) };
        let per_table = reader.layout.block / 4;
        for level in 0..3 {
            let mut covered = per_table.pow(level + 1);
            if rest >= covered {
                rest -= covered;
                continue;
            }
            let mut pointer: U32 = view(indirect, 4 * level as usize)?;
            while pointer != 0 {
                let table = reader.block(pointer.into(), 0)?;
                if covered == per_table {
                    return Ok(span(&table, rest));
                }
                covered /= per_table;
                (pointer, rest) = (view(&table, 4 * (rest / covered) as usize)?, rest % covered);
            }
            return Ok((None, covered - rest));
        }
        Err(damaged("a file is larger than its block map can be"))
    }
}

/// What starts at `index` in a table of block numbers.
fn span(table: &[u8], index: u64) -> Span {
    let mut numbers = table.as_chunks().0[index as usize..].iter().map(|&bytes| u64::from(u32::from_le_bytes(bytes)));
    let first = numbers.next().filter(|first| *first != 0);
    let more = numbers.zip(1..).take_while(|(number, distance)| *number == first.map_or(0, |first| first + distance));
    (first, 1 + more.count() as u64)
}
