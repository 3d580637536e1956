//! Where the formats' repairs differ.

use usbstack_storage::{Disk, Result};

use super::{ClusterSet, Kind, Mender};
use crate::{Format, Record, Slot, Stream, UpCase};

/// What some slots of a folder hold.
pub enum Piece {
    /// A file or folder that the driver reads.
    Entry(Record),
    /// A file or folder that the driver cannot read, and the sound set that it would have.
    Salvage(Vec<Slot>),
    /// FAT's "." or "..".
    Dot,
    /// The label, or the entry of one of the volume's tables.
    System,
    /// A sound set of a kind that we do not know.
    Foreign,
    /// In use, but part of nothing.
    Stray,
}

/// What is wrong with a set that is read all the same.
pub struct Polish {
    pub kind: Kind,
    pub message: &'static str,
}

pub trait Mend: Format {
    /// The most slots that [`examine`](Self::examine) looks at, besides a [`span`](Format::span).
    const LOOKAHEAD: usize;
    /// So many end marks in a row show that nothing more is hidden behind a folder's first one.
    const CONCLUSIVE_END_MARKS: u32;

    /// Restores a main boot sector from its backup. If the layout is in doubt, forbids all writes.
    fn mend_boot<D: Disk>(mender: &mut Mender<D, Self>) -> Result<()>;
    /// Mends the tables that lie in clusters, and fills in the mender's `tables`, `used` and `up_case`.
    fn mend_tables<D: Disk>(mender: &mut Mender<D, Self>, shared: &ClusterSet) -> Result<()>;
    /// Mends what only repeats or sums up the rest: backups, counts and labels.
    fn mend_summary<D: Disk>(mender: &mut Mender<D, Self>) -> Result<()>;

    /// What starts at the first slot, which is in use but starts no set that the driver reads, and its length.
    fn examine(&self, slots: &[Slot], in_root: bool) -> (Piece, usize);
    /// Whether a set looks more like other data than like an entry.
    fn is_noise(_set: &[Slot]) -> bool {
        false
    }
    /// Whether [`set_leaving`](Format::set_leaving) has marked it.
    fn is_leaving(_set: &[Slot]) -> bool {
        false
    }
    /// Whether the set's fields disagree with what the driver makes of them.
    fn misstates(&self, set: &[Slot], record: &Record) -> bool;
    /// The set as it should be, and what is wrong with it if anything is.
    fn polished(set: &[Slot], record: &Record, up_case: &UpCase) -> (Vec<Slot>, Option<Polish>);
    /// Why another checker may object to a sound set.
    fn oddity(set: &[Slot]) -> Option<&'static str>;

    /// The clusters that a set owns besides its stream, each with the slot that records it.
    fn extras(_set: &[Slot]) -> Vec<(usize, Stream)> {
        Vec::new()
    }
    fn set_extra(_set: &mut [Slot], _slot: usize, _stream: Stream) {}

    /// The short name in the form in which two are compared, and whether it is valid.
    fn short_name(_set: &[Slot]) -> Option<(Vec<u16>, bool)> {
        None
    }
    /// As [`named`](Format::named), keeping all else that the set records.
    fn renamed(set: &[Slot], name: &[u16], alias: Option<&[u16]>, up_case: &UpCase) -> Result<Vec<Slot>> {
        Self::named(set, name, alias, up_case)
    }
    /// Whether `slot` will do for this one of a folder's [`preamble`](Format::preamble).
    fn is_preamble(&self, slot: &Slot, expected: &Slot) -> bool {
        slot == expected
    }
}
