//! The UDF file system up to 2.60, read-only. Numbers such as 4/14.9 are a part and a section of ECMA-167.

mod allocation;
mod bridge;
mod folder;
mod icb;
mod node;
mod partition;
mod tag;
mod text;
mod volume;

use std::convert::Infallible;

use usbstack_read_only_fs::{About, Node, PageCache, Parser, Slot, is_local, view};
use usbstack_storage::names::Features;
use usbstack_storage::{Disk, Result};

use crate::allocation::{Address, LongAd};
use crate::folder::Folder;
use crate::partition::Partition;
use crate::volume::Descriptors;

usbstack_read_only_fs::driver!(
    /// UDF volumes on the disks of a `Block`.
    Udf = Reader
);

/// The recognition sequence (2/8.3) starts here, and each of its descriptors takes 2 KiB or a block.
const RECOGNITION: u64 = 32 << 10;
const MAX_RECOGNITION_DESCRIPTORS: u64 = 32;
/// In the file set descriptor (4/14.1).
const ROOT_OFFSET: usize = 400;

/// An open UDF volume.
pub struct Reader<D> {
    cache: PageCache<D>,
    block: u64,
    /// By their place in the logical volume descriptor.
    partitions: Vec<Partition>,
    free: Result<u64>,
    /// An empty file may stand for a link, and the user has yet to be told.
    hides_links: bool,
}

impl<D: Disk> Parser for Reader<D> {
    type Disk = D;
    type Target = Address;
    type Folder = Folder;
    type Map = Infallible;

    fn is_own(cache: &mut PageCache<D>) -> Result<bool> {
        for index in 0..MAX_RECOGNITION_DESCRIPTORS {
            if matches!(cache.peek(RECOGNITION + index * 2048 + 1, 5)?.as_deref(), Some(b"NSR02" | b"NSR03")) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn mount(mut cache: PageCache<D>) -> Result<(Self, About<Address>)> {
        let descriptors = Descriptors::read(&mut cache)?;
        let (free, is_open) = match descriptors.integrity(&mut cache) {
            Err(error) if is_local(&error) => (Err(error), false),
            integrity => integrity.map(|(free, is_open)| (Ok(free), is_open))?,
        };
        let hides_links = match bridge::hides_links(&mut cache, &descriptors.logical.implementation) {
            Err(error) if is_local(&error) => true,
            hides_links => hides_links?,
        };
        let mut reader = Self { cache, block: descriptors.block, partitions: Vec::new(), free, hides_links };
        reader.map_partitions(&descriptors)?;
        // A disc that is written once is never marked as closed.
        let dirty = is_open && !reader.has_virtual_partition();
        if dirty {
            log::warn!("the UDF volume was not unmounted, so files may be damaged or missing");
        }
        let file_set = reader.descriptor(descriptors.logical.file_set.address(), &[tag::FILE_SET]);
        let size: u64 =
            descriptors.partitions.values().map(|partition| u64::from(partition.blocks) * reader.block).sum();
        let about = About {
            format: "UDF".into(),
            label: descriptors.label(),
            serial: 0,
            root: view::<LongAd>(&file_set.map_err(|error| error.context("its file set"))?, ROOT_OFFSET)?.address(),
            cluster_size: reader.block as u32,
            capacity: if reader.has_virtual_partition() { size.min(reader.cache.info().size) } else { size },
            dirty,
            features: Features::all(),
            ignores_case: true,
        };
        Ok((reader, about))
    }

    fn disk(&mut self) -> &mut impl Disk<Transfer = D::Transfer> {
        self.cache.disk()
    }

    fn free_space(&mut self) -> Result<u64> {
        self.free.clone()
    }

    fn node(&mut self, address: Address) -> Result<Node<Infallible>> {
        self.read_node(address)
    }

    fn open_folder(&mut self, key: u64) -> Result<Folder> {
        self.icb(Address::of_key(key)).and_then(|icb| Folder::open(self, &icb))
    }

    fn slot(&mut self, folder: &mut Folder, position: u64) -> Option<Slot<Address>> {
        folder.slot(self, position)
    }
}
