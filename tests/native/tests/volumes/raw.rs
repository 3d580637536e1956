//! The formats read straight from their specifications, sharing no code with the drivers.

use std::ops::Range;

use usbstack_native_tests::volumes::set_checksum;
use usbstack_storage::{EntryId, Volume};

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
        if self.is_exfat() {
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

    pub fn is_exfat(&self) -> bool {
        self.peek(3, 5) == b"EXFAT"
    }

    pub fn link(&self, cluster: u64, next: u64) {
        self.poke(self.geometry().unwrap().table + 4 * cluster, &(next as u32).to_le_bytes());
    }

    /// Edits an exFAT set that lies in one piece, and corrects its checksum. Such a set's id is its offset.
    pub fn edit_set(&self, id: EntryId, edit: impl FnOnce(&mut Vec<u8>)) {
        let mut set = self.peek(id, 32 * (1 + usize::from(self.peek(id + 1, 1)[0])));
        edit(&mut set);
        let sum = set_checksum(&set);
        set[2..4].copy_from_slice(&sum);
        self.poke(id, &set);
    }

    /// On FAT, this and the next two need an entry without a long name.
    pub fn first_cluster(&self, id: EntryId) -> u64 {
        let set = self.peek(id, 64);
        if self.is_exfat() { number(&set, 52..56) } else { number(&set, 20..22) << 16 | number(&set, 26..28) }
    }

    pub fn set_first_cluster(&self, id: EntryId, cluster: u64) {
        let bytes = (cluster as u32).to_le_bytes();
        if self.is_exfat() {
            return self.edit_set(id, |set| set[52..56].copy_from_slice(&bytes));
        }
        self.poke(id + 26, &bytes[..2]);
        self.poke(id + 20, &bytes[2..]);
    }

    pub fn set_size(&self, id: EntryId, size: u64) {
        if self.is_exfat() {
            return self.edit_set(id, |set| {
                [40, 56].iter().for_each(|&at| set[at..at + 8].copy_from_slice(&size.to_le_bytes()))
            });
        }
        self.poke(id + 28, &size.min(u32::MAX.into()).to_le_bytes()[..4]);
    }

    /// Checks that no cluster of an exFAT volume has two owners, and that each with one is marked in use.
    pub fn check_owners(&self) {
        let geometry = self.geometry().unwrap();
        let read = |clusters: &[u64]| -> Vec<u8> {
            clusters
                .iter()
                .flat_map(|&cluster| self.peek(geometry.offset(cluster), geometry.cluster as usize))
                .collect()
        };
        let clusters_of = |entry: &[u8], contiguous: bool| -> Vec<u64> {
            let (first, count) = (number(entry, 20..24), number(entry, 24..32).div_ceil(geometry.cluster));
            let clusters: Vec<_> = match contiguous {
                true => (first..first + count).collect(),
                false => self.chain(&geometry, first).take(count as usize).collect(),
            };
            assert_eq!(clusters.len() as u64, count, "the chain from {first} is short");
            clusters
        };
        let mut owned: Vec<_> = self.chain(&geometry, geometry.root).collect();
        let (mut bitmap, mut folders) = (Vec::new(), vec![read(&owned)]);
        while let Some(folder) = folders.pop() {
            for at in (0..folder.len()).step_by(32).take_while(|&at| folder[at] != 0) {
                let set = folder.get(at..at + 32 * (1 + usize::from(folder[at + 1])));
                let (clusters, content) = match (folder[at], set) {
                    (0x81, _) => (clusters_of(&folder[at..], false), Some(&mut bitmap)),
                    (0x82, _) => (clusters_of(&folder[at..], false), None),
                    (0x85, Some(set)) if set[2..4] == set_checksum(set) => {
                        let is_folder = set[4] & 0x10 != 0;
                        (clusters_of(&set[32..], set[33] & 2 != 0), is_folder.then(|| folders.push_mut(Vec::new())))
                    }
                    _ => continue,
                };
                content.into_iter().for_each(|content| *content = read(&clusters));
                owned.extend(clusters);
            }
        }
        owned.sort_unstable();
        assert_eq!(owned.windows(2).find(|pair| pair[0] == pair[1]), None, "a cluster has two owners");
        let is_free = |cluster: &&u64| bitmap[(**cluster - 2) as usize / 8] >> ((**cluster - 2) % 8) & 1 == 0;
        assert_eq!(owned.iter().find(is_free), None, "a cluster in use is marked free");
    }

    /// The root folder's size beyond its first cluster.
    pub fn root_growth(&self) -> u64 {
        self.geometry()
            .map_or(0, |geometry| (self.chain(&geometry, geometry.root).count() as u64 - 1) * geometry.cluster)
    }
}
