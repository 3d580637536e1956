//! Partition maps: plain, sparable (UDF 2.2.9), virtual (2.2.8) and metadata (2.2.10).
//!
//! Each comes to a list of runs, from the partition's bytes to the disk's.

use std::collections::BTreeMap;

use usbstack_read_only_fs::{Piece, Runs, damaged, is_local, slice, unsupported, view};
use usbstack_storage::{Disk, Result};
use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U32};

use crate::allocation::Address;
use crate::icb::file_type;
use crate::volume::Descriptors;
use crate::{Reader, tag};

/// As many as a folder's key has room for. UDF allows two.
const MAX_MAPS: u32 = 4;
/// Four million entries.
const MAX_VIRTUAL_TABLE: u64 = 16 << 20;
/// How far from the end of an image its last written block is looked for.
const MAX_TRAILING_BLOCKS: usize = 512;
/// What follows the entries in the table of UDF 1.50.
const OLD_TABLE_TRAILER: usize = 36;
const MAX_SPARING_TABLE: u32 = 1 << 20;
const SPARING_ENTRIES: usize = 56;
/// Higher packets in a sparing table mean that the spare is free or bad.
const MAX_SPARED: u32 = 0xFFFF_FFEF;

#[derive(FromBytes)]
#[repr(C)]
struct NamedMap {
    _header: [u8; 5],
    name: [u8; 23],
    _suffix_and_volume: [u8; 10],
    partition: U16,
}

#[derive(FromBytes)]
#[repr(C)]
struct Sparing {
    packet: U16,
    tables: u8,
    _reserved: u8,
    table_size: U32,
    places: [U32; 4],
}

#[derive(Default)]
pub struct Partition {
    pub runs: Runs,
    /// A second copy of a metadata partition.
    pub mirror: Option<Runs>,
    is_virtual: bool,
}

impl<D: Disk> Reader<D> {
    pub(crate) fn has_virtual_partition(&self) -> bool {
        self.partitions.iter().any(|partition| partition.is_virtual)
    }

    pub(crate) fn map_partitions(&mut self, descriptors: &Descriptors) -> Result<()> {
        if descriptors.logical.maps > MAX_MAPS {
            return Err(unsupported(format_args!("a volume of more than {MAX_MAPS} partitions")));
        }
        let (mut offset, mut plain, mut inner) = (0, BTreeMap::new(), Vec::new());
        for index in 0..descriptors.logical.maps.get() as u16 {
            let [kind, length] = view::<[u8; 2]>(&descriptors.maps, offset)?;
            let map = slice(&descriptors.maps, offset, length.into())?;
            let named = (kind != 1).then(|| view::<NamedMap>(map, 0)).transpose()?;
            let number = named.as_ref().map_or_else(|| view::<U16>(map, 4), |named| Ok(named.partition))?.get();
            let found =
                descriptors.partitions.get(&number).ok_or_else(|| damaged(format!("it lacks partition {number}")))?;
            let (start, blocks, mut partition) =
                (u64::from(found.start), u64::from(found.blocks), Partition::default());
            let name = named.map(|named| String::from_utf8_lossy(&named.name).trim_end_matches('\0').to_owned());
            match name.as_deref() {
                None => partition.runs.push(Some(start * self.block), blocks * self.block)?,
                Some("*UDF Sparable Partition") => {
                    partition.runs = self.spared(start, blocks, &view(map, size_of::<NamedMap>())?)?;
                }
                Some("*UDF Virtual Partition") => inner.push((index, number, None)),
                Some("*UDF Metadata Partition") => inner.push((index, number, Some(view(map, size_of::<NamedMap>())?))),
                Some(other) => return Err(unsupported(format_args!("a partition of the kind {other:?}"))),
            }
            if partition.runs.size() > 0 {
                plain.insert(number, (index, start));
            }
            self.partitions.push(partition);
            offset += map.len();
        }
        for (index, number, metadata_files) in inner {
            let &(outer, start) =
                plain.get(&number).ok_or_else(|| damaged(format!("partition {number} has no map")))?;
            self.partitions[usize::from(index)] = match metadata_files {
                Some(files) => self.metadata_partition(outer, files)?,
                None => self.virtual_partition(outer, start)?,
            };
        }
        Ok(())
    }

    /// Bad packets of a rewritable disc have been moved.
    fn spared(&mut self, start: u64, blocks: u64, sparing: &Sparing) -> Result<Runs> {
        let mut read = |place: &U32| {
            let mut table = vec![0; sparing.table_size.get().min(MAX_SPARING_TABLE).next_multiple_of(2048) as usize];
            self.cache.read(u64::from(*place) * self.block, &mut table, 0)?;
            tag::expect(&table, Some(place.get()), &[tag::SPARING_TABLE])?;
            slice(&table, SPARING_ENTRIES, 8 * usize::from(view::<U16>(&table, 48)?)).map(Vec::from)
        };
        let mut tables = sparing.places.iter().take(sparing.tables.into()).map(&mut read);
        let table = tables.find(|table| !table.as_ref().is_err_and(is_local));
        let table = table.ok_or_else(|| damaged("it has no sparing table"))??;
        let (mut runs, mut done, packet) = (Runs::default(), 0, u64::from(sparing.packet));
        let entries =
            table.chunks(8).flat_map(|entry| view::<[U32; 2]>(entry, 0)).filter(|[bad, _]| *bad <= MAX_SPARED);
        for (bad, spare) in BTreeMap::from_iter(entries.map(|[bad, spare]| (u64::from(bad), u64::from(spare)))) {
            let before = bad.checked_sub(done).ok_or_else(|| damaged("its sparing table is invalid"))?;
            runs.push(Some((start + done) * self.block), before * self.block)?;
            runs.push(Some(spare * self.block), packet * self.block)?;
            done = bad + packet;
        }
        runs.push(Some((start + done) * self.block), blocks.saturating_sub(done) * self.block).map(|()| runs)
    }

    /// It is the content of a file, which has a mirror.
    fn metadata_partition(&mut self, partition: u16, files: [U32; 2]) -> Result<Partition> {
        let [own, mirror] = files.map(|block| {
            let icb = self.icb(Address { partition, block: block.get() })?;
            self.runs(&icb)
        });
        match (own, mirror) {
            (Ok(runs), mirror) => Ok(Partition { runs, mirror: mirror.ok(), is_virtual: false }),
            (Err(error), Ok(runs)) if is_local(&error) => {
                log::warn!("its metadata file: {error}; the mirror is used");
                Ok(Partition { runs, ..Partition::default() })
            }
            (Err(error), _) => Err(error.context("its metadata file")),
        }
    }

    /// On a disc that is written once, the last block is a file that says where each virtual block now lies.
    fn virtual_partition(&mut self, partition: u16, start: u64) -> Result<Partition> {
        let blocks = (self.cache.info().size / self.block).saturating_sub(start).min(u32::MAX.into()) as u32;
        for block in (0..blocks).rev().take(MAX_TRAILING_BLOCKS) {
            let icb = match self.icb(Address { partition, block }) {
                Ok(icb) if matches!(icb.file_type, file_type::VIRTUAL_TABLE | file_type::UNSPECIFIED) => icb,
                Err(error) if !is_local(&error) => return Err(error),
                _ => continue,
            };
            let table = self.content(&icb, MAX_VIRTUAL_TABLE)?;
            let entries = match icb.file_type {
                file_type::VIRTUAL_TABLE => table.get(usize::from(view::<U16>(&table, 0)?)..),
                _ => table.get(..table.len().saturating_sub(OLD_TABLE_TRAILER)),
            };
            let mut runs = Runs::default();
            for &entry in entries.unwrap_or_default().as_chunks().0 {
                let block = Some(u32::from_le_bytes(entry)).filter(|block| *block != u32::MAX);
                runs.push(block.map(|block| (start + u64::from(block)) * self.block), self.block)?;
            }
            return Ok(Partition { runs, mirror: None, is_virtual: true });
        }
        Err(unsupported("a disc that does not end in its first session's virtual allocation table"))
    }

    fn partition(&self, address: Address) -> Result<&Partition> {
        self.partitions.get(usize::from(address.partition)).ok_or_else(|| damaged("a file lies in no partition"))
    }

    /// Appends the places of `length` bytes at `address`.
    pub(crate) fn push_places(&self, address: Address, length: u64, runs: &mut Runs) -> Result<()> {
        let (partition, mut offset) = (self.partition(address)?, u64::from(address.block) * self.block);
        let end = offset + length;
        while offset < end {
            let Ok(Piece::OnDisk(place)) = partition.runs.locate(offset) else {
                return Err(damaged("a file lies outside its partition"));
            };
            let length = (place.end - place.start).min(end - offset);
            runs.push(Some(place.start), length)?;
            offset += length;
        }
        Ok(())
    }

    /// The block at `address`, which must hold a descriptor with one of `ids`.
    pub(crate) fn descriptor(&mut self, address: Address, ids: &[u16]) -> Result<Vec<u8>> {
        self.partition(address)?;
        let Partition { runs, mirror, .. } = &self.partitions[usize::from(address.partition)];
        let mut read = |runs: &Runs| {
            let bytes = runs.read(&mut self.cache, u64::from(address.block) * self.block, self.block as usize)?;
            tag::expect(&bytes, Some(address.block), ids).map(|()| bytes)
        };
        match (read(runs), mirror) {
            (Err(error), Some(mirror)) if is_local(&error) => read(mirror),
            (bytes, _) => bytes,
        }
    }
}
