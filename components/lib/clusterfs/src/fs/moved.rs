//! An id is a place on the disk. When a folder's bad cluster is replaced, the entries in it keep their old ids.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::Geometry;

/// No id can clash with an old one, since a bad cluster is never used again.
#[derive(Default)]
pub struct MovedClusters {
    /// By the cluster that ids name.
    current: BTreeMap<u32, u32>,
    /// The reverse.
    original: BTreeMap<u32, u32>,
}

fn translate(map: &BTreeMap<u32, u32>, geometry: &Geometry, place: u64) -> u64 {
    if map.is_empty() { place } else { look_up(map, geometry, place) }
}

#[cold]
fn look_up(map: &BTreeMap<u32, u32>, geometry: &Geometry, place: u64) -> u64 {
    match geometry.cluster_at(place).and_then(|cluster| map.get_key_value(&cluster)) {
        Some((&from, &to)) => place - geometry.offset_of(from) + geometry.offset_of(to),
        None => place,
    }
}

impl MovedClusters {
    pub fn is_empty(&self) -> bool {
        self.original.is_empty()
    }

    pub fn add(&mut self, from: u32, to: u32) {
        let original = self.original.remove(&from).unwrap_or(from);
        self.current.insert(original, to);
        self.original.insert(to, original);
    }

    /// Call this when clusters are freed.
    pub fn forget(&mut self, run: &Range<u32>) {
        for (_, original) in self.original.extract_if(run.clone(), |_, _| true) {
            self.current.remove(&original);
        }
    }

    /// Where the place in an id lies now.
    pub fn on_disk(&self, geometry: &Geometry, place: u64) -> u64 {
        translate(&self.current, geometry, place)
    }

    /// What ids call this place.
    pub fn in_ids(&self, geometry: &Geometry, place: u64) -> u64 {
        translate(&self.original, geometry, place)
    }
}
