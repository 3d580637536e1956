//! A file's entries: any long-name entries, last part first, and then the short entry.

use usbstack_clusterfs::{DosTime, Item, Layout, Record, Slot, Stream, Width, attribute_bits, attributes_of};
use usbstack_storage::{Attributes, EntryKind, Times, Timestamp};
use zerocopy::little_endian::{U16, U32};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout, transmute, transmute_mut, transmute_ref};

use crate::code_page::CodePage;
use crate::short_name::{self, DELETED, ShortName};

pub const END_OF_DIRECTORY: u8 = 0;
pub const VOLUME_ID: u8 = 0x08;
pub const DIRECTORY: u8 = 0x10;
const ARCHIVE: u8 = 0x20;
pub const LONG_NAME: u8 = 0x0F;
const LONG_NAME_MASK: u8 = 0x3F;

pub const LAST_LONG_ENTRY: u8 = 0x40;
const MAX_LONG_ENTRIES: u8 = 20;
const UNITS_PER_LONG_ENTRY: usize = 13;

pub const DOT: ShortName = *b".          ";
pub const DOT_DOT: ShortName = *b"..         ";

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct ShortEntry {
    pub name: ShortName,
    pub attributes: u8,
    pub case: u8,
    pub created_hundredths: u8,
    pub created: U32,
    pub accessed_date: U16,
    pub first_cluster_high: U16,
    pub modified: U32,
    pub first_cluster_low: U16,
    pub size: U32,
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct LongEntry {
    pub order: u8,
    name1: [U16; 5],
    pub attributes: u8,
    pub entry_type: u8,
    checksum: u8,
    name2: [U16; 6],
    pub first_cluster_low: U16,
    name3: [U16; 2],
}

impl ShortEntry {
    pub fn is_long(&self) -> bool {
        self.attributes & LONG_NAME_MASK == LONG_NAME
    }

    pub fn is_label(&self) -> bool {
        !matches!(self.name[0], END_OF_DIRECTORY | DELETED) && !self.is_long() && self.attributes & VOLUME_ID != 0
    }

    fn is_file_or_folder(&self) -> bool {
        // Long entries have the label's bit too.
        !matches!(self.name[0], END_OF_DIRECTORY | DELETED)
            && self.attributes & VOLUME_ID == 0
            && !matches!(self.name, DOT | DOT_DOT)
    }

    fn set_first_cluster(&mut self, cluster: u32) {
        (self.first_cluster_high, self.first_cluster_low) = (((cluster >> 16) as u16).into(), (cluster as u16).into());
    }
}

pub fn short(set: &[Slot]) -> ShortEntry {
    transmute!(set[set.len() - 1])
}

pub fn short_mut(set: &mut [Slot]) -> &mut ShortEntry {
    transmute_mut!(&mut set[set.len() - 1])
}

pub fn span(first: &Slot) -> usize {
    let parts = first[0] ^ LAST_LONG_ENTRY;
    if short(&[*first]).is_long() && parts <= MAX_LONG_ENTRIES { 1 + usize::from(parts) } else { 1 }
}

/// Long entries that do not match their short one are passed over, and the file then goes by its short name.
pub fn parse(slots: &[Slot], width: Width, code_page: CodePage) -> Item {
    let (entry, long) = (short(slots), &slots[..slots.len() - 1]);
    match slots[0][0] {
        END_OF_DIRECTORY => return Item::End,
        DELETED => return Item::Free,
        _ if slots.len() < span(&slots[0]) || !entry.is_file_or_folder() => return Item::Other,
        _ => {}
    }
    let short_name = short_name::decode(entry.name, entry.case, code_page);
    let (name, alias) = match long_name(long, short_name::checksum(&entry.name)) {
        Some(name) => (name, Some(short_name)),
        None if long.is_empty() => (short_name, None),
        None => return Item::Other,
    };
    let first = first_cluster(slots, width);
    let (kind, stream) = match (entry.attributes & DIRECTORY != 0, entry.size.get()) {
        (true, _) => (EntryKind::Directory, Stream::new(first, Layout::OpenChain, 0)),
        (false, 0) => (EntryKind::File, Stream::new(0, Layout::Chain, 0)),
        (false, size) => (EntryKind::File, Stream::new(first, Layout::Chain, size.into())),
    };
    let time = |stamp, hundredths| DosTime { stamp, hundredths }.decode(None);
    let times = Times {
        created: time(entry.created.get(), entry.created_hundredths),
        modified: time(entry.modified.get(), 0),
        accessed: time(u32::from(entry.accessed_date.get()) << 16, 0),
    };
    Item::Set(Record { name, alias, kind, attributes: attributes_of(entry.attributes), times, stream })
}

pub fn first_cluster(set: &[Slot], width: Width) -> u32 {
    let entry = short(set);
    // OS/2 keeps something else in the high half.
    let high = if width == Width::Fat32 { entry.first_cluster_high.get() } else { 0 };
    u32::from(high) << 16 | u32::from(entry.first_cluster_low.get())
}

fn long_name(long: &[Slot], checksum: u8) -> Option<Vec<u16>> {
    let mut name = Vec::with_capacity(long.len() * UNITS_PER_LONG_ENTRY);
    for (order, slot) in (1..).zip(long.iter().rev()) {
        let part: &LongEntry = transmute_ref!(slot);
        if !short(&[*slot]).is_long() || part.order & !LAST_LONG_ENTRY != order || part.checksum != checksum {
            return None;
        }
        name.extend(part.name1.iter().chain(&part.name2).chain(&part.name3).map(|unit| unit.get()));
    }
    name.truncate(name.iter().take_while(|&&unit| unit != 0).count());
    (!name.is_empty()).then_some(name)
}

pub fn blank(kind: EntryKind) -> Vec<Slot> {
    let attributes = if kind == EntryKind::Directory { DIRECTORY } else { ARCHIVE };
    vec![transmute!(ShortEntry { attributes, ..ShortEntry::new_zeroed() })]
}

pub fn named(old: &[Slot], name: &[u16], alias: &[u16]) -> Vec<Slot> {
    let short_name = short_name::encode(alias);
    let (case, checksum) = (short_name::case_flags(short_name, name), short_name::checksum(&short_name));
    let parts = if case.is_some() { &[] } else { name }.chunks(UNITS_PER_LONG_ENTRY);
    let count = parts.len();
    let long = parts.enumerate().rev().map(|(index, part)| -> Slot {
        // A name that leaves room ends with a NUL, and then 0xFFFF.
        let unit = |at: usize| U16::new(part.get(at).copied().unwrap_or(if at == part.len() { 0 } else { 0xFFFF }));
        transmute!(LongEntry {
            order: (index as u8 + 1) | if index + 1 == count { LAST_LONG_ENTRY } else { 0 },
            name1: std::array::from_fn(unit),
            name2: std::array::from_fn(|at| unit(5 + at)),
            name3: std::array::from_fn(|at| unit(11 + at)),
            attributes: LONG_NAME,
            checksum,
            ..LongEntry::new_zeroed()
        })
    });
    long.chain([transmute!(ShortEntry { name: short_name, case: case.unwrap_or(0), ..short(old) })]).collect()
}

/// FAT has no valid length, so a file is recorded as ending where its written bytes do.
pub fn set_stream(set: &mut [Slot], stream: Stream) {
    let entry = short_mut(set);
    entry.set_first_cluster(stream.first);
    entry.size = if entry.attributes & DIRECTORY == 0 { stream.valid as u32 } else { 0 }.into();
}

pub fn set_times(set: &mut [Slot], times: Times) {
    let entry = short_mut(set);
    let wall_clock = |time: Timestamp| DosTime::encode(time, time.utc_offset.unwrap_or(0));
    if let Some(created) = times.created.map(wall_clock) {
        (entry.created, entry.created_hundredths) = (created.stamp.into(), created.hundredths);
    }
    if let Some(modified) = times.modified.map(wall_clock) {
        entry.modified = modified.stamp.into();
    }
    if let Some(accessed) = times.accessed.map(wall_clock) {
        entry.accessed_date = ((accessed.stamp >> 16) as u16).into();
    }
}

pub fn set_attributes(set: &mut [Slot], attributes: Attributes) {
    let entry = short_mut(set);
    entry.attributes = attribute_bits(entry.attributes, attributes);
}

/// If the slot is the dot entry with this name, points it at `cluster` and gives true.
pub fn repoint(slot: &mut Slot, name: ShortName, cluster: u32) -> bool {
    let entry: &mut ShortEntry = transmute_mut!(slot);
    let found = entry.name == name && !entry.is_long();
    if found {
        entry.set_first_cluster(cluster);
    }
    found
}

pub fn dot_entries(own: u32, parent: u32, set: &[Slot]) -> Vec<Slot> {
    let dot = |(name, cluster)| -> Slot {
        let mut entry = ShortEntry { name, attributes: DIRECTORY, case: 0, ..short(set) };
        entry.set_first_cluster(cluster);
        transmute!(entry)
    };
    [(DOT, own), (DOT_DOT, parent)].map(dot).into()
}
