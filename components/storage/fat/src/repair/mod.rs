//! What is FAT's own in a repair. The steps are `usbstack-clusterfs`'s.

mod boot;
mod label;
mod sets;

use usbstack_clusterfs::repair::{ClusterSet, Mend, Mender, Piece, Polish, repair};
use usbstack_clusterfs::{Format, Record, Slot, UpCase};
use usbstack_storage::{Block, Disk, Repair, RepairOptions, RepairReport, Result, Selector};

use crate::Fat;
use crate::format::FatFormat;

impl<B: Block> Repair for Fat<B> {
    fn repair(&self, selector: Selector, options: RepairOptions) -> Result<RepairReport> {
        repair::<FatFormat, B>(&self.0, selector, options)
    }
}

impl Mend for FatFormat {
    const LOOKAHEAD: usize = 1;
    /// Linux and fsck.fat read on past any number of them.
    const CONCLUSIVE_END_MARKS: u32 = u32::MAX;

    fn mend_boot<D: Disk>(mender: &mut Mender<D, Self>) -> Result<()> {
        boot::mend_main(mender)
    }

    fn mend_tables<D: Disk>(mender: &mut Mender<D, Self>, _: &ClusterSet) -> Result<()> {
        let loaded = mender.load_marks();
        mender.unless_unreadable(None, "the allocation table", loaded).map(drop)
    }

    fn mend_summary<D: Disk>(mender: &mut Mender<D, Self>) -> Result<()> {
        label::mend(mender)?;
        boot::mend_reserved_links(mender)?;
        boot::mend_info(mender)?;
        boot::mend_backup(mender)
    }

    fn examine(&self, slots: &[Slot], _: bool) -> (Piece, usize) {
        (sets::examine(slots[0]), 1)
    }

    fn is_noise(set: &[Slot]) -> bool {
        sets::is_noise(set)
    }

    fn misstates(&self, set: &[Slot], record: &Record) -> bool {
        sets::misstates(set, record.kind, self.width)
    }

    fn polished(set: &[Slot], _: &Record, _: &UpCase) -> (Vec<Slot>, Option<Polish>) {
        sets::polished(set)
    }

    fn oddity(set: &[Slot]) -> Option<&'static str> {
        sets::oddity(set)
    }

    fn short_name(set: &[Slot]) -> Option<(Vec<u16>, bool)> {
        Some(sets::short_name(set))
    }

    fn renamed(set: &[Slot], name: &[u16], alias: Option<&[u16]>, up_case: &UpCase) -> Result<Vec<Slot>> {
        Self::named(set, name, alias, up_case).map(|new| sets::with_flags_of(new, set))
    }

    fn is_preamble(&self, slot: &Slot, expected: &Slot) -> bool {
        sets::is_dot(slot, expected, self.width)
    }
}
