//! exFAT as the shared file system sees it.

use std::ops::Range;

use usbstack_clusterfs::{
    Format, Geometry, Heap, Item, Layout, Phase, Slot, Slots, Store, Stream, Summary, UpCase, damaged,
};
use usbstack_storage::{Attributes, Disk, EntryKind, Error, ErrorKind, Result, Times};
use zerocopy::{transmute, transmute_ref};

use crate::boot::{self, BootSector};
use crate::entries::{ALLOCATION_BITMAP, END_OF_DIRECTORY, SystemTable, UP_CASE_TABLE, VOLUME_LABEL, VolumeLabel};
use crate::{bitmap, set, up_case};

pub struct ExfatFormat {
    pub(crate) boot: BootSector,
    boot_damage: Option<Error>,
    pub(crate) bitmap: Option<SystemTable>,
    pub(crate) up_case: Option<SystemTable>,
}

impl ExfatFormat {
    fn bitmap(&self) -> Result<Stream> {
        Ok(self.bitmap.ok_or_else(|| damaged("it has no allocation bitmap"))?.stream())
    }
}

impl Format for ExfatFormat {
    const REPAIR: &str = "fsck.exfat (chkdsk /f on Windows)";
    const MAX_FILE_SIZE: u64 = u64::MAX;
    const MAX_FOLDER_SIZE: u64 = usbstack_clusterfs::MAX_FOLDER_SIZE;
    const NEW_LAYOUT: Layout = Layout::Contiguous;
    /// The File entry has the checksum, and the Stream Extension the size.
    const HEAD_SLOTS: u32 = 2;

    fn recognize<D: Disk>(store: &mut Store<D>) -> Result<Option<(Self, Geometry)>> {
        let Some((boot, boot_damage)) = boot::find(store)? else { return Ok(None) };
        let geometry = boot.geometry()?;
        Ok(Some((Self { boot, boot_damage, bitmap: None, up_case: None }, geometry)))
    }

    fn survey<D: Disk>(&mut self, heap: &mut Heap<D>) -> Result<Summary> {
        let mut label = None;
        Slots::visit_root(heap, |slot| {
            let table: SystemTable = transmute!(*slot);
            match table.entry_type {
                ALLOCATION_BITMAP if table.bitmap_flags & 1 == self.boot.active_fat() => self.bitmap = Some(table),
                UP_CASE_TABLE => self.up_case = Some(table),
                VOLUME_LABEL => label = Some(label_of(transmute_ref!(slot))),
                _ => {}
            }
            slot[0] != END_OF_DIRECTORY && (label.is_none() || self.bitmap.is_none() || self.up_case.is_none())
        })?;
        let two_fats = (self.boot.number_of_fats == 2)
            .then(|| ErrorKind::Unsupported.because("this is TexFAT, with two FATs; it can be read but not written"));
        Ok(Summary {
            format: "exFAT",
            label: label.unwrap_or_default(),
            serial: self.boot.volume_serial_number.get(),
            dirty: self.boot.is_dirty(),
            damage: self.boot_damage.take().or(two_fats),
        })
    }

    fn up_case<D: Disk>(&self, heap: &mut Heap<D>) -> Result<UpCase> {
        up_case::load(heap, self.up_case.ok_or_else(|| damaged("it has no up-case table"))?)
    }

    fn system_streams(&self) -> Vec<Stream> {
        self.bitmap.iter().chain(&self.up_case).map(SystemTable::stream).collect()
    }

    fn free_runs<D: Disk>(&self, heap: &mut Heap<D>, visit: impl FnMut(Range<u32>) -> Result<()>) -> Result<()> {
        bitmap::free_runs(heap, self.bitmap()?, visit)
    }

    fn mark<D: Disk>(&self, heap: &mut Heap<D>, run: Range<u32>, used: bool) -> Result<()> {
        bitmap::mark(heap, self.bitmap()?, run, used)
    }

    fn note_free<D: Disk>(&self, heap: &mut Heap<D>, free: u32) -> Result<()> {
        let clusters = u64::from(heap.geometry.table.clusters);
        let percent = (clusters - u64::from(free)) * 100 / clusters;
        heap.store.write(Phase::Summary, boot::PERCENT_IN_USE_OFFSET as u64, &[percent as u8])
    }

    fn span(first: &Slot) -> usize {
        set::span(first)
    }

    fn parse(&self, slots: &[Slot], place: u64) -> Item {
        set::parse(slots, place, self.boot.is_dirty())
    }

    fn attachments(set: &[Slot]) -> Vec<Stream> {
        set::attachments(set)
    }

    fn blank(kind: EntryKind) -> Vec<Slot> {
        set::blank(kind)
    }

    fn named(set: &[Slot], name: &[u16], _: Option<&[u16]>, up_case: &UpCase) -> Result<Vec<Slot>> {
        set::named(set, name, up_case)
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

    fn set_leaving(set: &mut [Slot]) {
        set::set_leaving(set);
    }

    fn erase(slot: &mut Slot) {
        set::erase(slot);
    }
}

fn label_of(entry: &VolumeLabel) -> String {
    let units: Vec<_> = entry.units.iter().take(entry.character_count.into()).map(|unit| unit.get()).collect();
    String::from_utf16_lossy(&units)
}
