//! Judging a file's entries.

use usbstack_clusterfs::repair::{Kind, Piece, Polish};
use usbstack_clusterfs::{Slot, Width, name};
use usbstack_storage::EntryKind;
use zerocopy::{transmute, transmute_mut};

use crate::set::{
    DIRECTORY, DOT, DOT_DOT, LAST_LONG_ENTRY, LONG_NAME, LongEntry, ShortEntry, VOLUME_ID, short, short_mut,
};
use crate::short_name::{self, ShortName};

/// In the case byte. Linux once set it where the short name is not meant to be read, and Windows does on encrypted files.
const NO_SHORT_NAME: u8 = 0x20;
/// The bits of that byte that give the short name's case.
const CASE_FLAGS: u8 = 0x18;
/// Stands for a first byte of 0xE5.
pub const ESCAPE: u8 = 0x05;

fn first_cluster(entry: &ShortEntry, width: Width) -> u32 {
    let high = if width == Width::Fat32 { entry.first_cluster_high.get() } else { 0 };
    u32::from(high) << 16 | u32::from(entry.first_cluster_low.get())
}

pub fn examine(slot: Slot) -> Piece {
    let mut entry = short(&[slot]);
    let owns_clusters = entry.size != 0 || entry.first_cluster_low != 0 || entry.attributes & DIRECTORY != 0;
    match entry.name {
        _ if entry.is_long() => Piece::Stray,
        DOT | DOT_DOT => Piece::Dot,
        _ if !entry.is_label() => Piece::Stray,
        _ if !owns_clusters => Piece::System,
        // More likely a file with one wrong bit than a label.
        _ => {
            entry.attributes &= !VOLUME_ID;
            if is_noise(&[slot]) { Piece::Stray } else { Piece::Salvage(vec![transmute!(entry)]) }
        }
    }
}

/// Each byte of a short name that it may not have, and whether that could be the second of a double-byte character.
fn forbidden(name: &ShortName) -> impl Iterator<Item = (u8, bool)> {
    let is_forbidden = |&(index, &byte): &(usize, &u8)| match (index, byte) {
        (0, ESCAPE) => false,
        (0, b' ') | (_, b'.' | 0x7F) => true,
        _ => name::forbidden(byte.into()),
    };
    let follows_lead = |index: usize| index > 0 && matches!(name[index - 1], ESCAPE | 0x81..);
    name.iter()
        .enumerate()
        .filter(is_forbidden)
        .map(move |(index, &byte)| (byte, matches!(byte, b'\\' | b'|') && follows_lead(index)))
}

pub fn is_noise(set: &[Slot]) -> bool {
    set.len() == 1 && forbidden(&short(set).name).any(|(_, may_be_second)| !may_be_second)
}

pub fn oddity(set: &[Slot]) -> Option<&'static str> {
    let message = "its short name is valid only in a double-byte code page, and is kept; fsck.fat may call it bad";
    forbidden(&short(set).name).any(|(_, may_be_second)| may_be_second).then_some(message)
}

pub fn short_name(set: &[Slot]) -> (Vec<u16>, bool) {
    let entry = short(set);
    let is_valid = match entry.case & NO_SHORT_NAME {
        0 => forbidden(&entry.name).all(|(_, may_be_second)| may_be_second),
        _ => set.len() > 1,
    };
    // After a byte that may lead a double-byte character, a letter may be no letter.
    let name = if entry.name.is_ascii() { entry.name.map(|byte| byte.to_ascii_uppercase()) } else { entry.name };
    (short_name::decode(name, 0, Default::default()), is_valid)
}

pub fn misstates(set: &[Slot], kind: EntryKind, width: Width) -> bool {
    let entry = short(set);
    if kind == EntryKind::Directory { entry.size != 0 } else { entry.size == 0 && first_cluster(&entry, width) != 0 }
}

pub fn polished(set: &[Slot]) -> (Vec<Slot>, Option<Polish>) {
    let mut right = set.to_vec();
    for (index, slot) in right[..set.len() - 1].iter_mut().enumerate() {
        let part: &mut LongEntry = transmute_mut!(slot);
        (part.attributes, part.entry_type, part.first_cluster_low) = (LONG_NAME, 0, 0.into());
        part.order &= if index == 0 { u8::MAX } else { !LAST_LONG_ENTRY };
    }
    let polish = Polish { kind: Kind::DamagedEntry, message: "its long name's entries had reserved bits set" };
    let polish = (right != set).then_some(polish);
    (right, polish)
}

/// Windows keeps facts about an encrypted file in the case byte.
pub fn with_flags_of(mut new: Vec<Slot>, old: &[Slot]) -> Vec<Slot> {
    let kept = if new.len() > 1 { !CASE_FLAGS } else { !(CASE_FLAGS | NO_SHORT_NAME) };
    short_mut(&mut new).case |= short(old).case & kept;
    new
}

pub fn is_dot(slot: &Slot, expected: &Slot, width: Width) -> bool {
    let (entry, expected) = (short(&[*slot]), short(&[*expected]));
    (entry.name, first_cluster(&entry, width)) == (expected.name, first_cluster(&expected, width))
        && entry.attributes & (DIRECTORY | VOLUME_ID) == DIRECTORY
        && entry.case & NO_SHORT_NAME == 0
}

/// Whether `slot` is the "." of the folder that starts at this cluster.
pub fn is_dot_of(slot: &Slot, cluster: u32, width: Width) -> bool {
    let entry = short(&[*slot]);
    entry.name == DOT && first_cluster(&entry, width) == cluster
}
