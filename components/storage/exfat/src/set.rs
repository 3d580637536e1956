//! A file's entry set: File, Stream Extension, File Names, and then any entries of other makers.

use usbstack_clusterfs::{
    DosTime, Item, Layout, Record, SECTOR, SLOT, Slot, Stream, UpCase, attribute_bits, attributes_of,
};
use usbstack_storage::{Attributes, EntryKind, ErrorKind, Result, Times, Timestamp};
use zerocopy::{FromZeros, transmute, transmute_mut, transmute_ref};

use crate::entries::*;

/// Section 7.4.10: the other seven bits are a signed count of quarter hours.
const OFFSET_VALID: u8 = 0x80;

fn checksum16(sum: u16, bytes: impl Iterator<Item = u8>) -> u16 {
    let step = if cfg!(target_family = "wasm") { step_by_shifts } else { step_by_rotation };
    bytes.fold(sum.into(), step) as u16
}

fn step_by_rotation(sum: u32, byte: u8) -> u32 {
    (sum as u16).rotate_right(1).wrapping_add(byte.into()).into()
}

/// The same in its low 16 bits. Wasm cannot rotate so few, and here each step waits for fewer instructions.
fn step_by_shifts(sum: u32, byte: u8) -> u32 {
    ((sum >> 1) & 0x7FFF).wrapping_add(sum << 15 | u32::from(byte))
}

/// Section 6.3.3. It goes by slots so that the loop is unrolled: in a sandbox each turn checks the time limit.
pub fn checksum(set: &[Slot]) -> u16 {
    let head = checksum16(0, set[0][..2].iter().chain(&set[0][4..]).copied());
    set[1..].iter().fold(head, |sum, slot| checksum16(sum, slot.iter().copied()))
}

fn file_mut(set: &mut [Slot]) -> &mut File {
    transmute_mut!(&mut set[0])
}

pub fn seal(set: &mut [Slot]) {
    file_mut(set).set_checksum = checksum(set).into();
}

/// Where the File Name entries end.
pub fn name_end(set: &[Slot]) -> usize {
    let stream: &StreamExtension = transmute_ref!(&set[1]);
    2 + usize::from(stream.name_length).div_ceil(UNITS_PER_NAME_ENTRY)
}

pub fn span(first: &Slot) -> usize {
    let file: &File = transmute_ref!(first);
    if file.entry_type == FILE { 1 + usize::from(file.secondary_count) } else { 1 }
}

pub fn parse(slots: &[Slot], place: u64, dirty: bool) -> Item {
    match slots[0][0] {
        END_OF_DIRECTORY => Item::End,
        FILE => record(slots, place, dirty).map_or_else(Item::Bad, Item::Set),
        ALLOCATION_BITMAP | UP_CASE_TABLE | VOLUME_LABEL => Item::Other,
        kind if kind & IN_USE == 0 => Item::Free,
        kind if kind & (SECONDARY | BENIGN) != 0 => Item::Other,
        _ => Item::Bad("is of an unknown critical type"),
    }
}

fn record(set: &[Slot], place: u64, dirty: bool) -> std::result::Result<Record, &'static str> {
    let in_set = |slot: &Slot| slot[0] & (IN_USE | SECONDARY) == IN_USE | SECONDARY;
    if set.len() < span(&set[0]).max(3) || set[1][0] != STREAM_EXTENSION || !set[2..].iter().all(in_set) {
        return Err("is incomplete");
    }
    let file: &File = transmute_ref!(&set[0]);
    let extension: &StreamExtension = transmute_ref!(&set[1]);
    // A cut can leave a set marked as leaving, or fall between the two sectors that an update had to write.
    let (stored, sum) = (file.set_checksum.get(), checksum(set));
    if stored != sum && !(dirty && (stored == !sum || (place + SLOT as u64).is_multiple_of(SECTOR))) {
        return Err("has a wrong checksum");
    }
    let names = set.get(2..name_end(set)).filter(|names| !names.is_empty() && names.iter().all(|n| n[0] == FILE_NAME));
    let units = |slot: &Slot| {
        let part: &FileName = transmute_ref!(slot);
        part.units.map(|unit| unit.get())
    };
    let mut name = Vec::from_iter(names.ok_or("lacks part of its name")?.iter().map(units)).into_flattened();
    name.truncate(extension.name_length.into());
    let kind = if file.attributes & DIRECTORY == 0 { EntryKind::File } else { EntryKind::Directory };
    let mut stream = extension.allocation();
    stream.valid = extension.valid_data_length.get().min(stream.size);
    let [created, modified, accessed] = [0, 1, 2].map(|which| time(file, which));
    let times = Times { created, modified, accessed };
    Ok(Record { name, alias: None, kind, attributes: attributes_of(file.attributes), times, stream })
}

fn time(file: &File, which: usize) -> Option<Timestamp> {
    let zone = file.utc_offsets[which];
    let minutes = (zone & OFFSET_VALID != 0).then(|| i16::from((zone << 1) as i8 >> 1) * 15);
    let hundredths = file.increments_10ms.get(which).copied().unwrap_or(0);
    DosTime { stamp: file.timestamps[which].get(), hundredths }.decode(minutes)
}

pub fn attachments(set: &[Slot]) -> Vec<Stream> {
    let others = set[name_end(set)..].iter().map(|slot| -> &StreamExtension { transmute_ref!(slot) });
    others.filter(|other| other.flags & ALLOCATION_POSSIBLE != 0).map(StreamExtension::allocation).collect()
}

pub fn blank(kind: EntryKind) -> Vec<Slot> {
    let attributes = if kind == EntryKind::Directory { DIRECTORY } else { ARCHIVE };
    let file = File { entry_type: FILE, attributes, ..File::new_zeroed() };
    let stream =
        StreamExtension { entry_type: STREAM_EXTENSION, flags: ALLOCATION_POSSIBLE, ..FromZeros::new_zeroed() };
    vec![transmute!(file), transmute!(stream)]
}

pub fn named(old: &[Slot], name: &[u16], up_case: &UpCase) -> Result<Vec<Slot>> {
    let names = name.chunks(UNITS_PER_NAME_ENTRY).map(|part| -> Slot {
        let units = std::array::from_fn(|index| part.get(index).copied().unwrap_or(0).into());
        transmute!(FileName { entry_type: FILE_NAME, flags: 0, units })
    });
    let mut set: Vec<_> = old[..2].iter().copied().chain(names).chain(old[name_end(old)..].iter().copied()).collect();
    file_mut(&mut set).secondary_count = u8::try_from(set.len() - 1)
        .map_err(|_| ErrorKind::InvalidName.because("this file's vendor entries leave no room for so long a name"))?;
    let stream: &mut StreamExtension = transmute_mut!(&mut set[1]);
    stream.name_length = name.len() as u8;
    stream.name_hash = checksum16(0, up_case.fold(name).flat_map(u16::to_le_bytes)).into();
    seal(&mut set);
    Ok(set)
}

pub fn set_stream(set: &mut [Slot], stream: Stream) {
    let extension: &mut StreamExtension = transmute_mut!(&mut set[1]);
    let contiguous = stream.layout == Layout::Contiguous && stream.size > 0;
    extension.flags = extension.flags & !NO_FAT_CHAIN | ALLOCATION_POSSIBLE | if contiguous { NO_FAT_CHAIN } else { 0 };
    extension.first_cluster = stream.first.into();
    extension.data_length = stream.size.into();
    extension.valid_data_length = stream.valid.into();
    seal(set);
}

pub fn set_times(set: &mut [Slot], times: Times) {
    let file = file_mut(set);
    for (which, time) in [times.created, times.modified, times.accessed].into_iter().enumerate() {
        let Some(time) = time else { continue };
        let DosTime { stamp, hundredths } = DosTime::encode(time, 0);
        file.timestamps[which] = stamp.into();
        file.utc_offsets[which] = if time.utc_offset.is_some() { OFFSET_VALID } else { 0 };
        if let Some(increment) = file.increments_10ms.get_mut(which) {
            *increment = hundredths;
        }
    }
    seal(set);
}

pub fn set_attributes(set: &mut [Slot], attributes: Attributes) {
    let file = file_mut(set);
    file.attributes = attribute_bits(file.attributes, attributes);
    seal(set);
}

/// Inverts the checksum. By the specification the set is then void, so it shares its clusters with no other.
pub fn set_leaving(set: &mut [Slot]) {
    file_mut(set).set_checksum = (!checksum(set)).into();
}

pub fn erase(slot: &mut Slot) {
    slot[0] = if slot[0] & !IN_USE == END_OF_DIRECTORY { FILE_NAME } else { slot[0] } & !IN_USE;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_steps_of_the_checksum_agree() {
        for (sum, byte) in (0..1 << 17).flat_map(|sum| [0, 1, 0x80, 0xFF].map(|byte| (sum | sum << 20, byte))) {
            assert_eq!(step_by_shifts(sum, byte) & 0xFFFF, step_by_rotation(sum, byte), "{sum:#x}, {byte:#x}");
        }
    }
}
