//! What is exFAT's own in a repair. The steps are `usbstack-clusterfs`'s.

mod boot;
mod sets;
mod tables;

use usbstack_clusterfs::repair::{ClusterSet, Mend, Mender, Piece, Polish, repair};
use usbstack_clusterfs::{Record, Slot, Stream, UpCase};
use usbstack_storage::{Block, Disk, Repair, RepairOptions, RepairReport, Result, Selector};

use crate::Exfat;
use crate::format::ExfatFormat;

impl<B: Block> Repair for Exfat<B> {
    fn repair(&self, selector: Selector, options: RepairOptions) -> Result<RepairReport> {
        repair::<ExfatFormat, B>(&self.0, selector, options)
    }
}

impl Mend for ExfatFormat {
    /// A File entry, a Stream Extension and the longest name.
    const LOOKAHEAD: usize = 19;
    /// 4 KiB. No driver reads past the end mark, and a folder's cluster can be 32 MiB.
    const CONCLUSIVE_END_MARKS: u32 = 128;

    fn mend_boot<D: Disk>(mender: &mut Mender<D, Self>) -> Result<()> {
        boot::mend_main(mender)?;
        if mender.log.all_mended() && (mender.format.bitmap.is_none() || mender.format.up_case.is_none()) {
            let uncovered = mender.uncover_tables();
            mender.unless_unreadable(None, "the root folder", uncovered)?;
        }
        Ok(())
    }

    fn mend_tables<D: Disk>(mender: &mut Mender<D, Self>, shared: &ClusterSet) -> Result<()> {
        tables::mend(mender, shared)
    }

    fn mend_summary<D: Disk>(mender: &mut Mender<D, Self>) -> Result<()> {
        boot::mend_backup(mender)
    }

    fn examine(&self, slots: &[Slot], in_root: bool) -> (Piece, usize) {
        sets::examine(slots, in_root)
    }

    fn is_leaving(set: &[Slot]) -> bool {
        sets::is_leaving(set)
    }

    fn misstates(&self, set: &[Slot], _: &Record) -> bool {
        sets::misstates(set)
    }

    fn polished(set: &[Slot], record: &Record, up_case: &UpCase) -> (Vec<Slot>, Option<Polish>) {
        sets::polished(set, &record.name, up_case)
    }

    fn oddity(set: &[Slot]) -> Option<&'static str> {
        sets::others(set)
            .next()
            .map(|_| "it has an entry of another maker, which is kept; fsck.exfat may call that damage")
    }

    fn extras(set: &[Slot]) -> Vec<(usize, Stream)> {
        sets::extras(set)
    }

    fn set_extra(set: &mut [Slot], slot: usize, stream: Stream) {
        sets::set_extra(set, slot, stream);
    }
}
