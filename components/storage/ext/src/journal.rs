//! Finding the blocks that the journal's committed transactions would change. Its numbers are big-endian.

use std::collections::BTreeMap;

use usbstack_read_only_fs::{Piece, damaged, slice, unsupported, view};
use usbstack_storage::{Disk, ErrorKind, Result};
use zerocopy::FromBytes;
use zerocopy::big_endian::{U16, U32, U64};

use crate::map::Map;
use crate::replayed::{Change, Changes};
use crate::{Reader, checksum};

pub const MAGIC: u32 = 0xC03B_3998;
/// Twice the blocks of the largest journal that mke2fs makes by itself.
const MAX_CHANGES: usize = 1 << 19;

// The types of block.
const DESCRIPTOR: u32 = 1;
const COMMIT: u32 = 2;
const SUPERBLOCK_V1: u32 = 3;
const SUPERBLOCK_V2: u32 = 4;
const REVOKE: u32 = 5;

// Incompatible features.
const WIDE: u32 = 0x2;
const CSUM_V2: u32 = 0x8;
const CSUM_V3: u32 = 0x10;
const FAST_COMMIT: u32 = 0x20;
const KNOWN: u32 = 0x3F;

// The flags of a tag.
const ESCAPED: u16 = 0x1;
const SAME_UUID: u16 = 0x2;
const LAST_TAG: u16 = 0x8;

const COMMIT_CHECKSUM: usize = 16;
const DEFAULT_FAST_BLOCKS: u64 = 256;
const FAST_HEAD: [u8; 2] = [9, 0];

#[derive(FromBytes)]
#[repr(C)]
struct Header {
    magic: U32,
    kind: U32,
    sequence: U32,
}

#[derive(FromBytes)]
#[repr(C)]
struct Superblock {
    header: Header,
    block_size: U32,
    blocks: U32,
    first: U32,
    sequence: U32,
    start: U32,
    _error_and_compat: [U32; 2],
    incompat: U32,
    _ro_compat: U32,
    uuid: [u8; 16],
    _users_to_checksum_type: [u8; 20],
    fast_blocks: U32,
}

/// The block's high bits follow, and in version 3 a checksum of 32 bits.
#[derive(FromBytes)]
#[repr(C)]
struct Tag {
    block_low: U32,
    short_checksum: U16,
    flags: U16,
}

struct Log<'a, D> {
    reader: &'a mut Reader<D>,
    map: Map,
    ring: std::ops::Range<u64>,
    next: u64,
    /// Blocks until it has gone once around.
    left: u64,
    features: u32,
    seed: Option<u32>,
    sequence: u32,
}

/// Blocks of the volume, each with its new content, or `None` if earlier content is revoked.
type Transaction = BTreeMap<u64, Option<Change>>;

fn place(reader: &mut Reader<impl Disk>, map: &Map, index: u64) -> Result<u64> {
    match map.locate(reader, index * reader.layout.block)? {
        Piece::OnDisk(place) => Ok(place.start / reader.layout.block),
        _ => Err(damaged("the journal has a hole")),
    }
}

fn read(reader: &mut Reader<impl Disk>, map: &Map, index: u64) -> Result<Vec<u8>> {
    place(reader, map, index).and_then(|block| reader.block(block, 0))
}

pub fn changes(reader: &mut Reader<impl Disk>) -> Result<Changes> {
    let (number, block) = (reader.layout.stored.journal_inode.get(), reader.layout.block);
    if number == 0 {
        return Err(unsupported("a journal on another device"));
    }
    let map = reader.inode(number)?.map();
    let own: Superblock = view(&read(reader, &map, 0)?, 0)?;
    let features = if own.header.kind == SUPERBLOCK_V2 { own.incompat.get() } else { 0 };
    let fast_blocks = match u64::from(own.fast_blocks) {
        _ if features & FAST_COMMIT == 0 => 0,
        0 => DEFAULT_FAST_BLOCKS,
        blocks => blocks,
    };
    let (ring, start) = (own.first.into()..u64::from(own.blocks).saturating_sub(fast_blocks), u64::from(own.start));
    let is_own = own.header.magic == MAGIC && matches!(own.header.kind.get(), SUPERBLOCK_V1 | SUPERBLOCK_V2);
    if !is_own || u64::from(own.block_size) != block || start != 0 && !ring.contains(&start) {
        return Err(damaged("the journal's superblock is invalid"));
    }
    if features & !KNOWN != 0 {
        return Err(unsupported(format_args!("the incompatible journal feature {:#x}", features & !KNOWN)));
    }
    let mut changes = Changes { block, blocks: BTreeMap::new() };
    if start == 0 {
        return Ok(changes);
    }
    let seed = (features & (CSUM_V2 | CSUM_V3) != 0).then(|| checksum(!0, &[&own.uuid]));
    let left = (ring.end - ring.start).min(reader.cache.info().size / block);
    let mut log = Log { reader, map, ring, next: start, left, features, seed, sequence: own.sequence.get() };
    while let Some(transaction) = log.transaction(MAX_CHANGES.saturating_sub(changes.blocks.len()))? {
        for (block, change) in transaction {
            _ = match change {
                Some(change) => changes.blocks.insert(block, change),
                None => changes.blocks.remove(&block),
            };
        }
        log.sequence = log.sequence.wrapping_add(1);
    }
    if fast_blocks > 0 && log.has_fast_commits()? {
        return Err(unsupported("a journal with fast commits that are pending"));
    }
    Ok(changes)
}

impl<D: Disk> Log<'_, D> {
    fn advance(&mut self) -> Result<u64> {
        self.left = self.left.checked_sub(1).ok_or_else(|| damaged("the journal does not end"))?;
        let following = if self.next + 1 == self.ring.end { self.ring.start } else { self.next + 1 };
        place(self.reader, &self.map, std::mem::replace(&mut self.next, following))
    }

    fn has_checksum_at(&self, block: &[u8], at: usize) -> bool {
        self.seed.is_none_or(|seed| {
            block[at..at + 4] == checksum(seed, &[&block[..at], &[0; 4], &block[at + 4..]]).to_be_bytes()
        })
    }

    /// The next one, unless it was never committed. It may name up to `room` blocks.
    fn transaction(&mut self, room: usize) -> Result<Option<Transaction>> {
        let (mut transaction, mut is_whole) = (Transaction::new(), true);
        loop {
            let block = self.advance().and_then(|number| self.reader.block(number, 0))?;
            let (header, tail) = (view::<Header>(&block, 0)?, block.len() - if self.seed.is_some() { 4 } else { 0 });
            match header.kind.get() {
                _ if header.magic != MAGIC || header.sequence != self.sequence => return Ok(None),
                DESCRIPTOR => self.add_tags(&block[..tail], &mut transaction)?,
                REVOKE => self.add_revocations(&block[..tail], &mut transaction)?,
                COMMIT if !self.has_checksum_at(&block, COMMIT_CHECKSUM) => {
                    log::warn!(
                        "transaction {} of the journal has a wrong checksum, and ends the replay",
                        self.sequence
                    );
                    return Ok(None);
                }
                COMMIT if is_whole => return Ok(Some(transaction)),
                COMMIT => return Err(damaged(format!("transaction {} has a wrong checksum", self.sequence))),
                _ => return Ok(None),
            }
            is_whole &= self.has_checksum_at(&block, tail);
            if transaction.len() > room {
                return Err(ErrorKind::Limit.because(format!("it changes more than {MAX_CHANGES} blocks")));
            }
        }
    }

    fn add_tags(&mut self, block: &[u8], transaction: &mut Transaction) -> Result<()> {
        let [is_wide, is_v2, is_v3] = [WIDE, CSUM_V2, CSUM_V3].map(|feature| self.features & feature != 0);
        let size = if is_v3 { 16 } else { size_of::<Tag>() + 4 * usize::from(is_wide) + 2 * usize::from(is_v2) };
        let mut offset = size_of::<Header>();
        while let Ok(bytes) = slice(block, offset, size) {
            let tag: Tag = view(bytes, 0)?;
            let high = if is_wide { view::<U32>(bytes, size_of::<Tag>())?.into() } else { 0_u64 };
            let (sum, mask) =
                if is_v3 { (view::<U32>(bytes, 12)?.get(), !0) } else { (tag.short_checksum.into(), 0xFFFF) };
            let change = Change {
                source: self.advance()?,
                is_escaped: tag.flags.get() & ESCAPED != 0,
                checksum: self.seed.map(|seed| [checksum(seed, &[&self.sequence.to_be_bytes()]), mask, sum]),
            };
            // A revocation holds against its own transaction too.
            let known = transaction.entry(high << 32 | u64::from(tag.block_low)).or_insert(Some(change));
            *known = known.and(Some(change));
            offset += size + if tag.flags.get() & SAME_UUID == 0 { 16 } else { 0 };
            if tag.flags.get() & LAST_TAG != 0 {
                break;
            }
        }
        Ok(())
    }

    fn add_revocations(&self, block: &[u8], transaction: &mut Transaction) -> Result<()> {
        let used = view::<U32>(block, size_of::<Header>())?.get() as usize;
        let numbers = block.get(size_of::<Header>() + 4..used).ok_or_else(|| damaged("a revocation is invalid"))?;
        for number in numbers.chunks_exact(if self.features & WIDE != 0 { 8 } else { 4 }) {
            let number = if number.len() == 8 { view::<U64>(number, 0)?.get() } else { view::<U32>(number, 0)?.into() };
            transaction.insert(number, None);
        }
        Ok(())
    }

    /// Their area follows the ring, and starts with the transaction that they add to, in little-endian.
    fn has_fast_commits(&mut self) -> Result<bool> {
        let first = read(self.reader, &self.map, self.ring.end + 1)?;
        Ok(first.starts_with(&FAST_HEAD) && first[8..12] == self.sequence.to_le_bytes())
    }
}
