//! FAT as the shared file system sees it.

use std::mem::offset_of;
use std::ops::Range;

use usbstack_clusterfs::{
    Format, Geometry, Heap, Item, Layout, Phase, Slot, Slots, Store, Stream, Summary, UpCase, Width,
};
use usbstack_storage::{Attributes, Disk, EntryKind, Error, ErrorKind, Result, Times};
use zerocopy::transmute_ref;

use crate::boot::{self, BootSector, FsInfo};
use crate::code_page::CodePage;
use crate::set::{self, END_OF_DIRECTORY, ShortEntry};
use crate::{free_space, short_name};

pub const NO_LABEL: [u8; 11] = *b"NO NAME    ";

pub struct FatFormat {
    pub(crate) code_page: CodePage,
    pub(crate) boot: BootSector,
    boot_damage: Option<Error>,
    pub(crate) width: Width,
}

impl Format for FatFormat {
    const REPAIR: &str = "fsck.fat (chkdsk /f on Windows)";
    const MAX_FILE_SIZE: u64 = u32::MAX as u64;
    const MAX_FOLDER_SIZE: u64 = 2 << 20;
    const NEW_LAYOUT: Layout = Layout::Chain;
    const HEAD_SLOTS: u32 = 1;
    const HAS_DOT_ENTRIES: bool = true;

    fn recognize<D: Disk>(store: &mut Store<D>) -> Result<Option<(Self, Geometry)>> {
        let Some((boot, boot_damage)) = boot::find(store)? else { return Ok(None) };
        let geometry = boot.geometry()?;
        Ok(Some((Self { boot, boot_damage, width: geometry.table.width, code_page: CodePage::default() }, geometry)))
    }

    fn survey<D: Disk>(&mut self, heap: &mut Heap<D>) -> Result<Summary> {
        let mut label = None;
        Slots::visit_root(heap, |slot| {
            let entry: &ShortEntry = transmute_ref!(slot);
            label = entry.is_label().then_some(entry.name);
            label.is_none() && slot[0] != END_OF_DIRECTORY
        })?;
        let identity = self.boot.identity.as_ref();
        let label = label.or(identity.map(|identity| identity.label).filter(|&label| label != NO_LABEL));
        // The specification's own dirty flag: a bit of the table's second entry, set while the volume is clean.
        let (format, clean) = match self.width {
            Width::Fat12 => ("FAT12", 0),
            Width::Fat16 => ("FAT16", 0x8000),
            _ => ("FAT32", 0x0800_0000),
        };
        let (flags, table_damage) = match heap.geometry.table.get(&mut heap.store, 1) {
            Err(error) if error.kind == ErrorKind::Device => (clean, Some(error)),
            flags => (flags?, None),
        };
        Ok(Summary {
            format,
            label: label.map(|label| short_name::text(&label, self.code_page, false)).unwrap_or_default(),
            serial: identity.map_or(0, |identity| identity.serial.get()),
            dirty: self.boot.is_dirty() || flags & clean != clean,
            damage: self.boot_damage.take().or(table_damage),
        })
    }

    fn up_case<D: Disk>(&self, _: &mut Heap<D>) -> Result<UpCase> {
        Ok(UpCase::recommended())
    }

    fn free_runs<D: Disk>(&self, heap: &mut Heap<D>, visit: impl FnMut(Range<u32>) -> Result<()>) -> Result<()> {
        free_space::free_runs(heap, visit)
    }

    /// A cluster is in use by being in a chain, so only freeing needs a mark.
    fn mark<D: Disk>(&self, heap: &mut Heap<D>, mut run: Range<u32>, used: bool) -> Result<()> {
        if used {
            Ok(())
        } else {
            run.try_for_each(|cluster| heap.geometry.table.set(&mut heap.store, cluster, free_space::FREE))
        }
    }

    fn note_free<D: Disk>(&self, heap: &mut Heap<D>, free: u32) -> Result<()> {
        let Some(offset) = self.boot.info_offset() else { return Ok(()) };
        let info: FsInfo = heap.store.get(offset)?;
        if [info.lead_signature, info.signature] != FsInfo::SIGNATURES {
            return Ok(());
        }
        heap.store.write(Phase::Summary, offset + offset_of!(FsInfo, free_count) as u64, &free.to_le_bytes())
    }

    fn span(first: &Slot) -> usize {
        set::span(first)
    }

    fn parse(&self, slots: &[Slot], _: u64) -> Item {
        set::parse(slots, self.width, self.code_page)
    }

    fn cluster_of_empty_file(&self, set: &[Slot]) -> Option<u32> {
        Some(set::first_cluster(set, self.width))
    }

    fn blank(kind: EntryKind) -> Vec<Slot> {
        set::blank(kind)
    }

    fn aliases(name: &[u16]) -> impl Iterator<Item = Vec<u16>> {
        short_name::aliases(name)
    }

    fn named(set: &[Slot], name: &[u16], alias: Option<&[u16]>, _: &UpCase) -> Result<Vec<Slot>> {
        let alias = alias.ok_or_else(|| ErrorKind::NoSpace.because("the folder has no short name left for it"))?;
        Ok(set::named(set, name, alias))
    }

    fn set_stream(set: &mut [Slot], stream: Stream) {
        set::set_stream(set, stream);
    }

    fn set_times(set: &mut [Slot], times: Times) {
        set::set_times(set, times);
    }

    fn set_attributes(set: &mut [Slot], attributes: Attributes) {
        set::set_attributes(set, attributes);
    }

    fn erase(slot: &mut Slot) {
        slot[0] = short_name::DELETED;
    }

    fn preamble(own: u32, parent: u32, set: &[Slot]) -> Vec<Slot> {
        set::dot_entries(own, parent, set)
    }

    fn set_dot(slot: &mut Slot, cluster: u32) -> bool {
        set::repoint(slot, set::DOT, cluster)
    }

    fn set_dot_dot(slot: &mut Slot, cluster: u32) -> bool {
        set::repoint(slot, set::DOT_DOT, cluster)
    }
}
