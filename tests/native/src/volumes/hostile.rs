//! Doing everything that a program might to whatever some bytes hold. A panic is a bug in a driver.

use std::collections::BTreeSet;

use usbstack_exfat::Exfat;
use usbstack_fat::Fat;
use usbstack_storage::{
    Entry, EntryKind, FileRange, FileSystem, Form, OpenOptions, Payload, Result, Selector, Times, Volume,
};
use usbstack_testkit::TestDisk;

use crate::volumes::Files;

/// Cross-links can make a small image hold any number of entries and bytes.
const MAX_ENTRIES: usize = 2000;
const MAX_READS_PER_FILE: usize = 64;
const READ_SIZE: u32 = 16 << 10;

/// How far a walk got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reached {
    Refused,
    Read,
    Written,
}

/// Reads all that either driver can find in `image`. If one agrees to write, checks that doing so harms no file.
pub fn walk(mut image: Vec<u8>) -> Reached {
    image.truncate(image.len() / 512 * 512);
    let disk = TestDisk::memory(image, 512);
    walk_with(&Exfat(disk.clone())).max(walk_with(&Fat(disk)))
}

fn walk_with(driver: &impl Volume) -> Reached {
    let open = |write| driver.open(Selector::default(), OpenOptions { write, max_transfer: None });
    let Ok(mut fs) = open(false) else { return Reached::Refused };
    let before = read_everything(&mut fs);
    let Ok(mut fs) = open(true) else { return Reached::Read };
    // Any of this may be refused, as for lack of space.
    _ = add_and_remove(
        &mut fs,
        before.iter().map(|(entry, _)| entry).rfind(|entry| entry.kind == EntryKind::Directory),
    );
    fs.flush().unwrap();
    let mut fs = open(true).expect("writing damaged the volume");
    for (entry, content) in &before {
        assert!(fs.stat(entry.id).as_ref() == Ok(entry) && start_of(&mut fs, entry) == *content, "{entry:?} changed");
    }
    Reached::Written
}

fn read_everything(fs: &mut impl FileSystem) -> Vec<(Entry, Vec<u8>)> {
    if let Ok(free) = fs.free_space() {
        assert!(free <= fs.info().capacity);
    }
    let (mut found, mut seen, mut folders) = (Vec::new(), BTreeSet::new(), vec![fs.info().root]);
    while let Some(folder) = folders.pop() {
        let entries = fs.list_all(folder).into_iter().flat_map(|listing| listing.entries);
        for entry in entries.take(MAX_ENTRIES - found.len()) {
            _ = (fs.lookup(folder, &entry.name), fs.stat(entry.id));
            folders.extend((entry.kind == EntryKind::Directory && seen.insert(entry.id)).then_some(entry.id));
            let content = start_of(fs, &entry);
            found.push((entry, content));
        }
    }
    found
}

fn start_of(fs: &mut impl FileSystem, entry: &Entry) -> Vec<u8> {
    let end = FileRange { file: entry.id, offset: entry.size.saturating_sub(1), length: u32::MAX };
    _ = fs.read(end.file, end.offset, end.length, Form::Lines, &[]);
    let mut content = Vec::new();
    for _ in 0..MAX_READS_PER_FILE {
        match fs.read_data(entry.id, content.len() as u64, READ_SIZE, Form::Held, &[end]) {
            Ok(data) if data.is_empty() => {
                assert_eq!(content.len() as u64, entry.size, "{entry:?} ended early");
                break;
            }
            Ok(data) => content.extend_from_slice(&data),
            Err(_) => break,
        }
    }
    content
}

fn add_and_remove(fs: &mut impl FileSystem, folder: Option<&Entry>) -> Result<()> {
    let root = fs.info().root;
    let new = fs.create(folder.map_or(root, |folder| folder.id), "added", EntryKind::Directory, Times::default())?.id;
    let file = fs.create(new, &"long".repeat(40), EntryKind::File, Times::default())?.id;
    fs.write(file, 3000, &Payload::copy_of(&[1; 5000]))?;
    fs.flush()?;
    let file = fs.rename(file, root, "added too", false)?.id;
    fs.set_size(file, 100)?;
    fs.remove(new)
}

/// Corrects the checksums of an exFAT image with 512-byte sectors, so that damage gets past them.
/// Entry sets must lie in one piece.
pub fn reseal(image: &mut [u8]) {
    if let Some((sectors, stored)) = image.get_mut(..12 * 512).map(|region| region.split_at_mut(11 * 512))
        && sectors[3..].starts_with(b"EXFAT")
    {
        let covered = sectors.iter().enumerate().filter(|(index, _)| ![106, 107, 112].contains(index));
        let sum = covered.fold(0u32, |sum, (_, &byte)| sum.rotate_right(1).wrapping_add(byte.into()));
        stored.copy_from_slice(&sum.to_le_bytes().repeat(128));
        let slots = image.as_chunks_mut::<32>().0;
        for index in 0..slots.len() - 1 {
            if slots[index][0] == 0x85 && slots[index + 1][0] == 0xC0 {
                let end = slots.len().min(index + 1 + usize::from(slots[index][1]));
                let set = slots[index..end].as_flattened_mut();
                let sum = set_checksum(set);
                set[2..4].copy_from_slice(&sum);
            }
        }
    }
}

/// Of an exFAT entry set.
pub fn set_checksum(set: &[u8]) -> [u8; 2] {
    set[..2]
        .iter()
        .chain(&set[4..])
        .fold(0u16, |sum, &byte| sum.rotate_right(1).wrapping_add(byte.into()))
        .to_le_bytes()
}
