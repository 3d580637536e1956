//! Judging and rebuilding entry sets (sections 6 and 7).

use usbstack_clusterfs::repair::{Kind, Piece, Polish};
use usbstack_clusterfs::{Layout, Slot, Stream, UpCase, name};
use zerocopy::{transmute, transmute_mut, transmute_ref};

use crate::entries::*;
use crate::set::{self, checksum, name_end};

/// For a file whose name is gone.
const NO_NAME: &str = "UNNAMED";
/// Where GeneralPrimaryFlags lie (section 6.3.4). A secondary entry has them in its second byte.
const PRIMARY_FLAGS: usize = 4;

fn is_secondary(slot: &Slot) -> bool {
    slot[0] & (IN_USE | SECONDARY) == IN_USE | SECONDARY
}

/// Any primary entry has its count and checksum where a File entry does (section 6.3).
fn primary(set: &[Slot]) -> &File {
    transmute_ref!(&set[0])
}

fn extension(set: &[Slot]) -> &StreamExtension {
    transmute_ref!(&set[1])
}

pub fn is_leaving(set: &[Slot]) -> bool {
    primary(set).set_checksum == !checksum(set)
}

pub fn examine(slots: &[Slot], in_root: bool) -> (Piece, usize) {
    let secondaries = slots[1..].iter().take_while(|slot| is_secondary(slot)).count();
    let length = 1 + usize::from(primary(slots).secondary_count);
    match slots[0][0] {
        ALLOCATION_BITMAP | UP_CASE_TABLE | VOLUME_LABEL if in_root => (Piece::System, 1),
        FILE if secondaries > 0 && slots[1][0] == STREAM_EXTENSION => salvage(slots, 1 + secondaries),
        kind if kind & (SECONDARY | BENIGN) != BENIGN => (Piece::Stray, 1),
        _ if length <= 1 + secondaries && primary(slots).set_checksum == checksum(&slots[..length]) => {
            (Piece::Foreign, length)
        }
        _ => (Piece::Stray, 1),
    }
}

/// Makes a set of a File entry, its Stream Extension, and as much of its name as is there.
fn salvage(slots: &[Slot], length: usize) -> (Piece, usize) {
    let parts =
        slots[2..length].iter().filter(|slot| slot[0] == FILE_NAME).map(|slot| -> FileName { transmute!(*slot) });
    let units = parts.flat_map(|part| part.units).map(|unit| unit.get());
    let mut name: Vec<_> = units.take_while(|&unit| unit != 0).take(name::MAX_LENGTH).collect();
    if name.is_empty() && extension(slots).data_length == 0 {
        return (Piece::Stray, length);
    } else if name.is_empty() {
        name.extend(NO_NAME.encode_utf16());
    }
    let mut head = [slots[0], slots[1]];
    let stream: &mut StreamExtension = transmute_mut!(&mut head[1]);
    stream.name_length = 0;
    // The name's hash is checked once the set is back.
    (
        set::named(&head, &name, &UpCase::new((0..128).map(|unit: u8| unit.to_ascii_uppercase().into()).collect()))
            .map_or(Piece::Stray, Piece::Salvage),
        length,
    )
}

pub fn misstates(set: &[Slot]) -> bool {
    let stream = extension(set);
    let is_placed = stream.first_cluster != 0 || stream.flags & NO_FAT_CHAIN != 0;
    stream.valid_data_length.get() > stream.data_length.get() || stream.data_length == 0 && is_placed
}

/// The slots that other makers have defined.
pub fn others(set: &[Slot]) -> impl Iterator<Item = usize> {
    let first = if set[0][0] == FILE { name_end(set) } else { 0 };
    (first..set.len()).filter(|&index| !matches!(set[index][0], FILE_NAME | STREAM_EXTENSION))
}

pub fn polished(set: &[Slot], name: &[u16], up_case: &UpCase) -> (Vec<Slot>, Option<Polish>) {
    let kept: Vec<_> = (0..name_end(set)).chain(others(set)).map(|index| set[index]).collect();
    let right = set::named(&kept, name, up_case).unwrap_or(kept);
    let fault = |kind, message| Some(Polish { kind, message });
    // What follows the name in its last slot matters only if it could pass for more of the name.
    let last: &FileName = transmute_ref!(&set[name_end(set) - 1]);
    let goes_on =
        !name.len().is_multiple_of(UNITS_PER_NAME_ENTRY) && last.units[name.len() % UNITS_PER_NAME_ENTRY] != 0;
    let polish = if is_leaving(set) {
        fault(Kind::HalfDoneMove, "a move was cut short before it had a new name")
    } else if primary(set).set_checksum != checksum(set) {
        fault(Kind::DamagedEntry, "its entry had a wrong checksum")
    } else if right.len() != set.len() || goes_on {
        fault(Kind::DamagedEntry, "its entry had more of a name than its length says")
    } else if extension(&right).name_hash != extension(set).name_hash {
        fault(Kind::DamagedEntry, "its name had a wrong hash")
    } else {
        None
    };
    (right, polish)
}

fn flags_at(slot: usize) -> usize {
    if slot == 0 { PRIMARY_FLAGS } else { 1 }
}

pub fn extras(set: &[Slot]) -> Vec<(usize, Stream)> {
    let allocation = |index: usize| {
        let entry = StreamExtension { flags: set[index][flags_at(index)], ..transmute!(set[index]) };
        (entry.flags & ALLOCATION_POSSIBLE != 0).then(|| (index, entry.allocation()))
    };
    others(set).filter_map(allocation).collect()
}

pub fn set_extra(set: &mut [Slot], slot: usize, stream: Stream) {
    let contiguous = if stream.layout == Layout::Contiguous && stream.size > 0 { NO_FAT_CHAIN } else { 0 };
    set[slot][flags_at(slot)] = set[slot][flags_at(slot)] & !NO_FAT_CHAIN | contiguous;
    let entry: &mut StreamExtension = transmute_mut!(&mut set[slot]);
    (entry.first_cluster, entry.data_length) = (stream.first.into(), stream.size.into());
    set::seal(set);
}
