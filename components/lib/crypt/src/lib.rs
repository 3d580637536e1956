//! What the ciphers share. A format reads its header into a [`Layout`], and [`Unlocking`] is then its block layer.

#![deny(missing_docs)]

mod cipher;
mod elephant;
mod keys;
mod plaintext;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

pub use cipher::{Aes, Cipher, Iv, Mode};
pub use keys::Keys;
pub use plaintext::{Layout, Plaintext, Region};
use usbstack_fs_common::{PageCache, describe, open_first};
use usbstack_storage::{Block, Disk, DiskId, DiskInfo, ErrorKind, OpenOptions, Result, Selector};

/// Reads a disk's header and opens it with the keys. `None` if the disk is of another format.
pub type Unlock<D> = fn(&mut PageCache<D>, &Keys) -> Result<Option<Layout>>;

/// The plaintext of the first disk of `B` that opens, for reading.
pub struct Unlocking<B: Block> {
    below: B,
    keys: Keys,
    unlock: Unlock<B::Disk>,
    unlocked: RefCell<BTreeMap<DiskId, Rc<Layout>>>,
}

impl<B: Block> Unlocking<B> {
    /// Reads nothing until it is asked for disks.
    pub fn new(below: B, keys: Keys, unlock: Unlock<B::Disk>) -> Self {
        Self { below, keys, unlock, unlocked: RefCell::default() }
    }

    fn plaintext(&self, disk: B::Disk) -> Result<Plaintext<B::Disk>> {
        let id = disk.info().id;
        if let Some(layout) = self.unlocked.borrow().get(&id) {
            return Ok(Plaintext::new(disk, layout.clone()));
        }
        let mut cache = PageCache::new(disk)?;
        let Some(layout) = (self.unlock)(&mut cache, &self.keys)?.map(Rc::new) else {
            return Err(ErrorKind::Unrecognized.because(describe(&mut cache)?));
        };
        self.unlocked.borrow_mut().insert(id, layout.clone());
        Ok(Plaintext::new(cache.into_disk(), layout))
    }
}

impl<B: Block> Block for Unlocking<B> {
    type Disk = Plaintext<B::Disk>;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        open_first(&self.below, selector, OpenOptions::default(), |disk| Ok(vec![self.plaintext(disk)?.info()]))
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Self::Disk> {
        let plaintext = self.plaintext(self.below.open(id, OpenOptions { write: false, ..options })?)?;
        if options.write { Err(plaintext.refusal()) } else { Ok(plaintext) }
    }
}
