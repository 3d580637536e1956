//! The file allocation table.

use std::ops::Range;

use usbstack_storage::{Disk, Result};

use super::FIRST_CLUSTER;
use crate::{Phase, SECTOR, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Fat12,
    Fat16,
    /// 28 bits. The upper four are reserved, and kept as they are.
    Fat32,
    Exfat,
}

impl Width {
    pub fn bits(self) -> u64 {
        match self {
            Self::Fat12 => 12,
            Self::Fat16 => 16,
            Self::Fat32 | Self::Exfat => 32,
        }
    }

    /// The largest value, which ends a chain. So do the seven below it.
    pub fn end_of_chain(self) -> u32 {
        match self {
            Self::Fat12 => 0xFFF,
            Self::Fat16 => 0xFFFF,
            Self::Fat32 => 0x0FFF_FFFF,
            Self::Exfat => u32::MAX,
        }
    }

    /// The mark of a cluster that must not be used.
    pub(crate) fn bad_cluster(self) -> u32 {
        self.end_of_chain() - 8
    }

    /// Above the last cluster come the mark for a bad one and those for an end.
    pub fn max_clusters(self) -> u32 {
        self.end_of_chain() - 10
    }

    /// The size of a table for this many clusters.
    pub fn table_size(self, clusters: u32) -> u64 {
        ((u64::from(clusters) + u64::from(FIRST_CLUSTER)) * self.bits()).div_ceil(8)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Table {
    pub offset: u64,
    pub width: Width,
    pub clusters: u32,
}

pub enum Link {
    Next(u32),
    End,
    Broken,
}

impl Table {
    pub fn all_clusters(&self) -> Range<u32> {
        FIRST_CLUSTER..FIRST_CLUSTER + self.clusters
    }

    /// The offset and length of the bytes that hold an entry, and where in them it starts.
    fn locate(&self, cluster: u32) -> (u64, usize, u64) {
        let bit = u64::from(cluster) * self.width.bits();
        (self.offset + bit / 8, self.width.bits().div_ceil(8) as usize, bit % 8)
    }

    fn word<D: Disk>(&self, store: &mut Store<D>, offset: u64, length: usize) -> Result<u32> {
        let mut bytes = [0; 4];
        // Opening a volume follows the root's chain, which seldom leaves the first sector.
        let ahead = if offset < self.offset + SECTOR { 0 } else { self.offset + self.width.table_size(self.clusters) };
        store.read(offset, &mut bytes[..length], ahead)?;
        Ok(u32::from_le_bytes(bytes))
    }

    pub fn get<D: Disk>(&self, store: &mut Store<D>, cluster: u32) -> Result<u32> {
        let (offset, length, shift) = self.locate(cluster);
        Ok(self.word(store, offset, length)? >> shift & self.width.end_of_chain())
    }

    pub fn set<D: Disk>(&self, store: &mut Store<D>, cluster: u32, value: u32) -> Result<()> {
        let (offset, length, shift) = self.locate(cluster);
        let word = self.word(store, offset, length)? & !(self.width.end_of_chain() << shift) | value << shift;
        store.write(Phase::Table, offset, &word.to_le_bytes()[..length])
    }

    pub(crate) fn follow<D: Disk>(&self, store: &mut Store<D>, cluster: u32) -> Result<Link> {
        Ok(match self.get(store, cluster)? {
            next if self.all_clusters().contains(&next) => Link::Next(next),
            mark if mark >= self.width.end_of_chain() - 7 => Link::End,
            _ => Link::Broken,
        })
    }

    /// Makes a whole chain of a run.
    pub(crate) fn chain<D: Disk>(&self, store: &mut Store<D>, run: Range<u32>) -> Result<()> {
        (run.start + 1..run.end).try_for_each(|next| self.set(store, next - 1, next))?;
        self.set(store, run.end - 1, self.width.end_of_chain())
    }
}
