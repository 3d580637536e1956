//! The ext2, ext3 and ext4 file systems, read-only. Names follow Linux's "ext4 Data Structures and Algorithms".

mod folder;
mod groups;
mod inode;
mod journal;
mod map;
mod node;
mod replayed;
mod superblock;

use crc::{CRC_32_ISCSI, Crc, Table};
use usbstack_read_only_fs::{About, Node, PageCache, Parser, Piece, Slot, is_local};
use usbstack_storage::names::Features;
use usbstack_storage::{Disk, Result};

use crate::folder::Folder;
use crate::map::Map;
use crate::replayed::Replayed;
use crate::superblock::Layout;

usbstack_read_only_fs::driver!(
    /// ext2, ext3 and ext4 volumes on the disks of a `Block`.
    Ext = Reader
);

const ROOT: u32 = 2;

/// An open ext volume.
pub struct Reader<D> {
    cache: PageCache<Replayed<D>>,
    layout: Layout,
}

/// CRC-32C as ext4 chains it: from `seed`, and with no inversion at the end.
fn checksum(seed: u32, parts: &[&[u8]]) -> u32 {
    static CRC32C: Crc<u32, Table<16>> = Crc::<u32, Table<16>>::new(&CRC_32_ISCSI);
    let mut digest = CRC32C.digest_with_initial(seed.reverse_bits());
    parts.iter().for_each(|part| digest.update(part));
    !digest.finalize()
}

impl<D: Disk> Reader<D> {
    fn new(disk: Replayed<D>) -> Result<Self> {
        let mut cache = PageCache::new(disk)?;
        Ok(Self { layout: Layout::read(&mut cache)?, cache })
    }

    /// Reads a block, and up to `ahead` bytes after its start into the cache.
    fn block(&mut self, number: u64, ahead: u64) -> Result<Vec<u8>> {
        let (offset, mut bytes) = (self.layout.offset(number)?, vec![0; self.layout.block as usize]);
        self.cache.read(offset, &mut bytes, offset.saturating_add(ahead)).map(|()| bytes)
    }

    /// The volume as it is once its journal has been replayed.
    fn replayed(mut self) -> Result<Self> {
        let changes = match journal::changes(&mut self) {
            Err(error) if is_local(&error) => return Err(error.context("cannot replay its journal")),
            changes => changes?,
        };
        log::warn!("the volume was not unmounted; its journal is replayed in memory, and the stick is unchanged");
        Self::new(self.cache.into_disk().with(changes))
    }
}

impl<D: Disk> Parser for Reader<D> {
    type Disk = D;
    type Target = u32;
    type Folder = Folder;
    type Map = Map;

    fn is_own(cache: &mut PageCache<D>) -> Result<bool> {
        Ok(cache.peek(superblock::MAGIC_OFFSET, 2)?.is_some_and(|magic| magic == superblock::MAGIC.to_le_bytes()))
    }

    fn mount(cache: PageCache<D>) -> Result<(Self, About<u32>)> {
        let reader = Self::new(Replayed::new(cache.into_disk()))?;
        let is_pending = reader.layout.needs_recovery();
        let reader = if is_pending { reader.replayed()? } else { reader };
        let layout = &reader.layout;
        if !layout.is_clean() {
            log::warn!("the volume is marked as not clean, so files may be damaged or missing");
        }
        let about = About {
            format: layout.name().into(),
            label: layout.label(),
            serial: layout.serial(),
            root: ROOT,
            cluster_size: layout.cluster as u32,
            capacity: layout.blocks * layout.block,
            dirty: is_pending || !layout.is_clean(),
            features: Features::all() - Features::STREAMS,
            ignores_case: false,
        };
        Ok((reader, about))
    }

    fn disk(&mut self) -> &mut impl Disk<Transfer = D::Transfer> {
        self.cache.disk()
    }

    fn free_space(&mut self) -> Result<u64> {
        self.free_bytes()
    }

    fn node(&mut self, number: u32) -> Result<Node<Map>> {
        self.read_node(number)
    }

    fn open_folder(&mut self, key: u64) -> Result<Folder> {
        Folder::open(self, key as u32)
    }

    fn slot(&mut self, folder: &mut Folder, position: u64) -> Option<Slot<u32>> {
        folder.slot(self, position)
    }

    fn locate(&mut self, map: &Map, offset: u64) -> Result<Piece> {
        map.locate(self, offset)
    }
}
