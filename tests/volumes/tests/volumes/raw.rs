//! The formats read straight from their specifications, sharing no code with the drivers.

use std::ops::Range;

use usbstack_storage::Volume;

use crate::image::Image;

pub fn number(bytes: &[u8], field: Range<usize>) -> u64 {
    bytes[field].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Of exFAT or FAT32.
pub struct Geometry {
    pub table: u64,
    pub heap: u64,
    pub cluster: u64,
    pub root: u64,
}

impl Geometry {
    pub fn offset(&self, cluster: u64) -> u64 {
        self.heap + (cluster - 2) * self.cluster
    }
}

impl<V: Volume> Image<V> {
    /// `None` for FAT12 and FAT16.
    pub fn geometry(&self) -> Option<Geometry> {
        let boot = self.peek(0, 512);
        let field = |range| number(&boot, range);
        if boot[3..].starts_with(b"EXFAT") {
            let sector = 1 << boot[108];
            let (table, heap) = (field(80..84) * sector, field(88..92) * sector);
            return Some(Geometry { table, heap, cluster: sector << boot[109], root: field(96..100) });
        }
        let (sector, table) = (field(11..13), field(14..16) * field(11..13));
        let heap = table + field(16..17) * field(36..40) * sector;
        (field(22..24) == 0).then(|| Geometry { table, heap, cluster: sector * field(13..14), root: field(44..48) })
    }

    pub fn chain(&self, geometry: &Geometry, first: u64) -> impl Iterator<Item = u64> {
        let next = move |cluster: &u64| number(&self.peek(geometry.table + 4 * cluster, 4), 0..4);
        std::iter::successors(Some(first), move |cluster| {
            Some(next(cluster)).filter(|next| (2..0x0FFF_FFF7).contains(next))
        })
    }

    /// The root folder's size beyond its first cluster.
    pub fn root_growth(&self) -> u64 {
        self.geometry()
            .map_or(0, |geometry| (self.chain(&geometry, geometry.root).count() as u64 - 1) * geometry.cluster)
    }
}
