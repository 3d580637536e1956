//! The remembered blocks.

use hashlink::LruCache;

const CAPACITY_BYTES: usize = 8 << 20;

/// A byte of a whole unit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    pub drive: u32,
    pub unit: u8,
    pub offset: u64,
}

/// When it is full, the block that was used longest ago is dropped.
pub struct Store {
    blocks: LruCache<Address, Box<[u8]>>,
    /// Units differ in their block size, so the bound is on bytes.
    bytes: usize,
    /// How often it has been cleared.
    epoch: u64,
}

impl Default for Store {
    fn default() -> Self {
        Self { blocks: LruCache::new_unbounded(), bytes: 0, epoch: 0 }
    }
}

impl Store {
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn clear(&mut self) {
        *self = Self { epoch: self.epoch + 1, ..Self::default() };
    }

    pub fn get(&mut self, address: Address) -> Option<&[u8]> {
        self.blocks.get(&address).map(Box::as_ref)
    }

    pub fn insert(&mut self, address: Address, block: Box<[u8]>) {
        self.bytes += block.len();
        self.bytes -= self.blocks.insert(address, block).map_or(0, |old| old.len());
        while self.bytes > CAPACITY_BYTES
            && let Some((_, oldest)) = self.blocks.remove_lru()
        {
            self.bytes -= oldest.len();
        }
    }

    pub fn forget(&mut self, address: Address) {
        self.bytes -= self.blocks.remove(&address).map_or(0, |block| block.len());
    }
}
