//! The remembered blocks.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

/// The store holds two generations of this size at most.
const GENERATION_BYTES: usize = 4 << 20;

/// A byte of a whole unit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub drive: u32,
    pub unit: u8,
    pub offset: u64,
}

/// A block that is used moves to the young generation. When that is full, what is still old is dropped.
#[derive(Default)]
pub struct Store {
    young: BTreeMap<Address, Box<[u8]>>,
    old: BTreeMap<Address, Box<[u8]>>,
    /// How often it has been cleared.
    epoch: u64,
}

impl Store {
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn clear(&mut self) {
        *self = Self { epoch: self.epoch + 1, ..Self::default() };
    }

    pub fn get(&mut self, address: Address) -> Option<&[u8]> {
        if let Some(block) = self.old.remove(&address) {
            self.insert(address, block);
        }
        self.young.get(&address).map(Box::as_ref)
    }

    pub fn insert(&mut self, address: Address, block: Box<[u8]>) {
        if self.young.len() * block.len() >= GENERATION_BYTES {
            self.old = mem::take(&mut self.young);
        }
        self.young.insert(address, block);
    }

    pub fn forget(&mut self, range: Range<Address>) {
        for generation in [&mut self.young, &mut self.old] {
            generation.extract_if(range.clone(), |_, _| true).for_each(drop);
        }
    }
}
