//! Blocks that the device would not take. They stay in memory until their cluster has been replaced.

use std::collections::BTreeMap;
use std::ops::Range;

/// By offset on the disk.
#[derive(Default)]
pub struct Rejected(BTreeMap<u64, Box<[u8]>>);

impl Rejected {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn insert(&mut self, offset: u64, bytes: &[u8], block_size: usize) {
        self.0.extend((offset..).step_by(block_size).zip(bytes.chunks(block_size).map(Box::from)));
    }

    pub fn remove(&mut self, range: Range<u64>) {
        self.0.extract_if(range, |_, _| true).for_each(drop);
    }

    /// The offsets of the blocks that start in `range`.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = u64> {
        self.0.range(range).map(|(&offset, _)| offset)
    }

    /// The bytes from `offset` to the end of its block, if that is here.
    pub fn get(&self, offset: u64) -> Option<&[u8]> {
        let (start, block) = self.0.range(..=offset).next_back()?;
        block.get(usize::try_from(offset - start).ok()?..).filter(|rest| !rest.is_empty())
    }
}
