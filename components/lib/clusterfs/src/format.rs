//! Where the formats differ.

use std::ops::Range;

use usbstack_storage::{Attributes, Disk, EntryKind, Error, Result, Times};

use crate::{Geometry, Heap, Layout, Store, Stream, UpCase};

pub const SLOT: usize = 32;

/// One directory entry. A file or folder takes a *set* of them.
pub type Slot = [u8; SLOT];

/// What a set says.
#[derive(Clone, Debug)]
pub struct Record {
    pub name: Vec<u16>,
    /// A second name that finds it: FAT's short name.
    pub alias: Option<Vec<u16>>,
    pub kind: EntryKind,
    pub attributes: Attributes,
    pub times: Times,
    pub stream: Stream,
}

/// What starts at a slot. All but a `Set` take one slot.
pub enum Item {
    Set(Record),
    /// This slot and all after it are free.
    End,
    Free,
    /// In use, but no file. It is left alone.
    Other,
    /// Should be a file. The text says what is wrong.
    Bad(&'static str),
}

pub struct Summary {
    pub format: &'static str,
    pub label: String,
    pub serial: u32,
    pub dirty: bool,
    /// Damage that reading can work around.
    pub damage: Option<Error>,
}

pub trait Format: Sized {
    /// Another maker's command that checks a volume.
    const REPAIR: &str;
    const MAX_FILE_SIZE: u64;
    const MAX_FOLDER_SIZE: u64;
    /// How a stream with its first clusters is recorded.
    const NEW_LAYOUT: Layout;
    /// The leading slots of a set that change together, and so should share a sector.
    const HEAD_SLOTS: u32;
    /// Whether a folder names itself and its parent, as "." and "..".
    const HAS_DOT_ENTRIES: bool = false;

    /// Reads the boot sector. `None` if the disk holds something else.
    fn recognize<D: Disk>(store: &mut Store<D>) -> Result<Option<(Self, Geometry)>>;
    /// Finds what the root folder says about the volume.
    fn survey<D: Disk>(&mut self, heap: &mut Heap<D>) -> Result<Summary>;
    fn up_case<D: Disk>(&self, heap: &mut Heap<D>) -> Result<UpCase>;
    /// The volume's own tables that lie in clusters.
    fn system_streams(&self) -> Vec<Stream> {
        Vec::new()
    }

    /// Visits the free clusters, in order. Runs may be split.
    fn free_runs<D: Disk>(&self, heap: &mut Heap<D>, visit: impl FnMut(Range<u32>) -> Result<()>) -> Result<()>;
    /// Records clusters as used or free. Chaining them is the caller's job.
    fn mark<D: Disk>(&self, heap: &mut Heap<D>, run: Range<u32>, used: bool) -> Result<()>;
    /// Updates the volume's note of how many clusters are free.
    fn note_free<D: Disk>(&self, heap: &mut Heap<D>, free: u32) -> Result<()>;

    /// How many slots a set that starts with this one would have.
    fn span(first: &Slot) -> usize;
    /// `slots` is a [`span`](Self::span), or less at a folder's end. Its first lies at byte `place` of the disk.
    fn parse(&self, slots: &[Slot], place: u64) -> Item;
    /// Clusters that a set owns besides its stream.
    fn attachments(_set: &[Slot]) -> Vec<Stream> {
        Vec::new()
    }

    /// The cluster that an empty file's set names, though it should name none.
    fn cluster_of_empty_file(&self, _set: &[Slot]) -> Option<u32> {
        None
    }

    /// A set with no name yet.
    fn blank(kind: EntryKind) -> Vec<Slot>;
    /// The aliases that a name could have, best first. None, if the format has no aliases.
    fn aliases(_name: &[u16]) -> impl Iterator<Item = Vec<u16>> {
        std::iter::empty()
    }
    /// The same set under another name.
    fn named(set: &[Slot], name: &[u16], alias: Option<&[u16]>, up_case: &UpCase) -> Result<Vec<Slot>>;
    fn set_stream(set: &mut [Slot], stream: Stream);
    fn set_times(set: &mut [Slot], times: Times);
    fn set_attributes(set: &mut [Slot], attributes: Attributes);
    /// If the format can, makes a set give up its claim to its clusters, but stay readable to `parse`
    /// on a dirty volume. Only its first slot may change.
    fn set_leaving(_set: &mut [Slot]) {}
    fn erase(slot: &mut Slot);

    /// The slots that a folder starts with, given its first cluster, its parent's (0 for the root) and its set.
    fn preamble(_own: u32, _parent: u32, _set: &[Slot]) -> Vec<Slot> {
        Vec::new()
    }
    /// If the slot is ".", points it at this cluster and gives true.
    fn set_dot(_slot: &mut Slot, _cluster: u32) -> bool {
        false
    }
    /// The same for "..".
    fn set_dot_dot(_slot: &mut Slot, _cluster: u32) -> bool {
        false
    }
}

/// Both formats keep the attributes in the same bits.
const ATTRIBUTES: [(u8, Attributes); 4] = [
    (0x01, Attributes::READ_ONLY),
    (0x02, Attributes::HIDDEN),
    (0x04, Attributes::SYSTEM),
    (0x20, Attributes::ARCHIVE),
];

pub fn attributes_of(bits: u8) -> Attributes {
    ATTRIBUTES.iter().filter(|(bit, _)| bits & bit != 0).map(|&(_, attribute)| attribute).collect()
}

/// `bits` with these attributes, and its other bits as they were.
pub fn attribute_bits(bits: u8, attributes: Attributes) -> u8 {
    ATTRIBUTES.iter().fold(bits, |bits, &(bit, each)| if attributes.contains(each) { bits | bit } else { bits & !bit })
}
