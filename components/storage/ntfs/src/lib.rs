//! The NTFS file system, read-only. Names with a `$` are those of Microsoft's documentation.

mod boot;
mod compressed;
mod index;
mod lznt1;
mod mft;
mod node;
mod record;
mod reparse;

use usbstack_read_only_fs::{About, Node, PageCache, Parser, Piece, Slot, is_local, name_from_utf16, view};
use usbstack_storage::names::Features;
use usbstack_storage::{Disk, Result};
use zerocopy::little_endian::U16;

use crate::boot::Geometry;
use crate::compressed::Compressed;
use crate::index::Index;
use crate::mft::{Mft, Reference};
use crate::record::kind;

usbstack_read_only_fs::driver!(
    /// NTFS volumes on the disks of a `Block`.
    Ntfs = Reader
);

/// An open NTFS volume.
pub struct Reader<D>(Mft<D>);

/// In the flags of `$VOLUME_INFORMATION`.
const DIRTY: u16 = 1;
const BITMAP_READ: u64 = 64 << 10;

/// UTF-16, as NTFS stores each name.
fn name(bytes: &[u8]) -> Vec<u8> {
    name_from_utf16(bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&name(bytes)).into_owned()
}

fn label_and_dirty(mft: &mut Mft<impl Disk>) -> Result<(String, bool)> {
    let volume = mft.file(Reference::VOLUME)?;
    let value = |kind| volume.find(kind, b"").and_then(|attribute| attribute.resident()).unwrap_or_default();
    Ok((text(value(kind::VOLUME_NAME)), view::<U16>(value(kind::VOLUME_INFORMATION), 10)?.get() & DIRTY != 0))
}

impl<D: Disk> Parser for Reader<D> {
    type Disk = D;
    type Target = Reference;
    type Folder = Index;
    type Map = Compressed;

    fn is_own(cache: &mut PageCache<D>) -> Result<bool> {
        Ok(cache.peek(3, boot::OEM_ID.len())?.is_some_and(|id| id == boot::OEM_ID))
    }

    fn mount(mut cache: PageCache<D>) -> Result<(Self, About<Reference>)> {
        let geometry = Geometry::of(&cache.get(0)?)?;
        let mut mft = Mft::open(cache, geometry)?;
        let (label, dirty) = match label_and_dirty(&mut mft) {
            Err(error) if is_local(&error) => {
                log::warn!("cannot read the volume's label and state: {error}");
                Default::default()
            }
            read => read?,
        };
        if dirty {
            log::warn!("the NTFS volume is marked dirty, and its log is not replayed: the last changes may be missing");
        }
        let about = About {
            format: "NTFS".into(),
            label,
            serial: geometry.serial,
            root: Reference::ROOT,
            cluster_size: geometry.cluster as u32,
            capacity: geometry.clusters * geometry.cluster,
            dirty,
            features: Features::all(),
            ignores_case: true,
        };
        Ok((Self(mft), about))
    }

    fn disk(&mut self) -> &mut impl Disk<Transfer = D::Transfer> {
        self.0.cache.disk()
    }

    fn free_space(&mut self) -> Result<u64> {
        let Geometry { cluster, clusters, .. } = self.0.geometry;
        let bitmap = self.0.file(Reference::BITMAP)?.runs(kind::DATA, b"", &self.0.geometry)?;
        // A volume can claim to be larger than its disk.
        let clusters = clusters.min(self.0.cache.info().size / cluster);
        let (bytes, mut free) = (clusters.div_ceil(8), 0);
        for offset in (0..bytes).step_by(BITMAP_READ as usize) {
            let mut bits = bitmap.read(&mut self.0.cache, offset, (bytes - offset).min(BITMAP_READ) as usize)?;
            if let (Some(last), true, used @ 1..) = (bits.last_mut(), offset + BITMAP_READ >= bytes, clusters % 8) {
                *last |= 0xFF << used;
            }
            free += bits.iter().map(|byte| u64::from(byte.count_zeros())).sum::<u64>();
        }
        Ok(free * cluster)
    }

    fn node(&mut self, target: Reference) -> Result<Node<Compressed>> {
        node::read(&mut self.0, target)
    }

    fn open_folder(&mut self, key: u64) -> Result<Index> {
        Index::open(&mut self.0, key)
    }

    fn slot(&mut self, folder: &mut Index, position: u64) -> Option<Slot<Reference>> {
        folder.slot(&mut self.0.cache, position)
    }

    fn locate(&mut self, map: &Compressed, offset: u64) -> Result<Piece> {
        map.locate(offset)
    }

    fn compute(&mut self, map: &Compressed, offset: u64) -> Result<Vec<u8>> {
        map.unpack(&mut self.0.cache, offset)
    }

    fn weight(map: &Compressed) -> usize {
        map.runs.weight()
    }
}
