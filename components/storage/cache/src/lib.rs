//! A block layer that remembers small reads. Writes go straight through, so it holds nothing that could be lost.

mod store;

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use usbstack_storage::{
    BLOCK_SIZES, Block, Chunk, Disk, DiskId, DiskInfo, ErrorKind, Extent, Form, OpenOptions, Parcel, Payload, Result,
    Selector,
};

use store::{Address, Store};

/// Longer reads are file data in bulk. They pass by, handed off if so asked, and push nothing out.
const MAX_CACHED_READ: u32 = 64 << 10;

pub struct Cache<B> {
    below: B,
    /// Open disks can overlap, so they share one store. It goes with the last of them.
    store: RefCell<Weak<RefCell<Store>>>,
}

pub struct CachedDisk<D> {
    below: D,
    info: DiskInfo,
    store: Rc<RefCell<Store>>,
    /// The store's epoch when the disk below last answered a read. Until it has in this one, the store is not used:
    /// only that disk can report a failed write, or that its medium has gone.
    answered_in: Option<u64>,
}

impl<B> Cache<B> {
    pub fn new(below: B) -> Self {
        Self { below, store: RefCell::default() }
    }
}

impl<B: Block> Block for Cache<B> {
    type Disk = CachedDisk<B::Disk>;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        self.below.list_disks(selector)
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Self::Disk> {
        let below = self.below.open(id, options)?;
        let info = below.info();
        if !BLOCK_SIZES.contains(&info.block_size) || info.start.checked_add(info.size).is_none() {
            return Err(ErrorKind::Protocol.because("the disk reports an impossible size"));
        }
        let store = self.store.borrow().upgrade().unwrap_or_default();
        // The disks that filled it may have had another medium.
        store.borrow_mut().clear();
        self.store.replace(Rc::downgrade(&store));
        Ok(CachedDisk { below, info, store, answered_in: None })
    }
}

impl<D: Disk> CachedDisk<D> {
    fn call<T>(&mut self, call: impl FnOnce(&mut D) -> Result<T>) -> Result<T> {
        call(&mut self.below).inspect_err(|error| {
            if matches!(error.kind, ErrorKind::NoMedium | ErrorKind::Disconnected) {
                self.store.borrow_mut().clear();
            }
        })
    }

    fn address(&self, offset: u64) -> Address {
        Address { drive: self.info.id.drive, unit: self.info.id.unit, offset: self.info.start + offset }
    }

    /// As much of the range's beginning as the store has.
    fn recall(&self, offset: u64, length: usize) -> Vec<u8> {
        let mut store = self.store.borrow_mut();
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let at = offset + bytes.len() as u64;
            let skip = at % u64::from(self.info.block_size);
            let Some(rest) = store.get(self.address(at - skip)).and_then(|block| block.get(skip as usize..)) else {
                break;
            };
            bytes.extend_from_slice(&rest[..rest.len().min(length - bytes.len())]);
        }
        bytes
    }

    fn before_write(&mut self, offset: u64, length: usize) -> Result<()> {
        self.info.check_write(offset, length as u64)?;
        // Forgotten, not updated: the write may yet fail.
        for block in (offset..offset + length as u64).step_by(self.info.block_size as usize) {
            self.store.borrow_mut().forget(self.address(block));
        }
        self.answered_in = None;
        Ok(())
    }

    /// Reads the blocks that the range touches into the store.
    fn fetch(&mut self, offset: u64, length: u32, next: &[Extent]) -> Result<()> {
        let block = u64::from(self.info.block_size);
        let start = offset - offset % block;
        let length = (offset - start + u64::from(length)).next_multiple_of(block);
        let data = self.call(|below| below.read_data(start, length as u32, Form::Lines, next))?;
        self.answered_in = Some(self.store.borrow().epoch());
        for (index, bytes) in data.chunks_exact(block as usize).enumerate() {
            self.store.borrow_mut().insert(self.address(start + index as u64 * block), bytes.into());
        }
        Ok(())
    }
}

impl<D: Disk> Disk for CachedDisk<D> {
    type Transfer = D::Transfer;

    fn info(&self) -> DiskInfo {
        self.info.clone()
    }

    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<D::Transfer>> {
        self.info.check_read(offset, length.into())?;
        if length <= MAX_CACHED_READ {
            let current = self.answered_in == Some(self.store.borrow().epoch());
            let mut bytes = if current { self.recall(offset, length as usize) } else { Vec::new() };
            if bytes.is_empty() {
                self.fetch(offset, length, next)?;
                bytes = self.recall(offset, length as usize);
            }
            // The layer below may have given less than a block.
            if !bytes.is_empty() {
                return Ok(Chunk::Bytes(bytes));
            }
        }
        self.call(|below| below.read(offset, length, form, next))
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        self.before_write(offset, data.len())?;
        self.call(|below| below.write(offset, data))
    }

    fn write_parcel(&mut self, offset: u64, data: &Parcel) -> Result<()> {
        self.before_write(offset, data.len())?;
        self.call(|below| below.write_parcel(offset, data))
    }

    fn command_cost(&self) -> u32 {
        self.below.command_cost()
    }

    fn flush(&mut self) -> Result<()> {
        self.call(D::flush)
    }

    fn set_format(&mut self, format: &str) -> Result<()> {
        // A layer below may rewrite the partition table.
        self.store.borrow_mut().clear();
        self.call(|below| below.set_format(format))
    }
}
