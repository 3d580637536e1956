//! Opening, and what reading asks of the disk.

use usbstack_exfat::Exfat;
use usbstack_fat::Fat;
use usbstack_native_tests::volumes::Files;
use usbstack_storage::{Block, EntryKind, ErrorKind, Extent, FileRange, FileSystem, Form, Payload, Times, Volume};
use usbstack_testkit::{Call, TestDisk, noise};

use crate::image::{Disk, Image, MIB, exfat, fat, refused};

on_both!(
    a_read_spans_a_run_and_hints_at_what_follows,
    a_long_fragmented_chain_is_walked_once,
    a_large_folder_is_read_once_and_in_large_pieces,
    a_listing_gives_the_ids_of_entries_that_span_clusters,
    opening_reads_little,
);

fn reads(disk: &Disk) -> Vec<u32> {
    let length = |call| if let Call::Read { length, .. } = call { Some(length) } else { None };
    disk.take_calls().into_iter().filter_map(length).collect()
}

fn a_read_spans_a_run_and_hints_at_what_follows<V: Volume>(image: &Image<V>) {
    // Too far for the pieces on either side to be merged.
    const FAR: u32 = 64 << 10;
    let [a, b] = image.change(|fs| {
        let files = [fs.make("/a", EntryKind::File)?, fs.make("/b", EntryKind::File)?];
        for (file, offset, length) in [(files[0], 0, 4096), (files[1], 0, FAR + 1000), (files[0], 4096, 3000)] {
            fs.write(file, offset, &Payload::Zeros(length))?;
        }
        Ok(files)
    });
    let start = image.geometry().unwrap().offset(image.first_cluster(a));
    let range = |file, offset| FileRange { file, offset, length: 1 << 20 };
    let mut fs = image.reader();
    image.disk.take_calls();
    let hints = [range(77, 0), range(a, u64::MAX), range(b, 10)];
    assert_eq!(fs.read(a, 100, 1 << 20, Form::Held, &hints).unwrap().len(), 3996);
    let next = vec![
        Extent { offset: start + 5120 + u64::from(FAR), length: 3000 },
        Extent { offset: start + 4106, length: FAR + 990 },
    ];
    assert_eq!(
        image.disk.take_calls().pop(),
        Some(Call::Read { offset: start + 100, length: 3996, form: Form::Held, next })
    );
}

/// More pieces than a chain's map keeps.
fn a_long_fragmented_chain_is_walked_once<V: Volume>(image: &Image<V>) {
    const PIECES: u64 = 20_000;
    let piece = |index: u64| index.to_le_bytes().repeat(64);
    let file = image.change(|fs| {
        let files = [fs.make("/a", EntryKind::File)?, fs.make("/b", EntryKind::File)?];
        for index in 0..PIECES {
            files.iter().try_for_each(|&file| fs.write(file, index * 512, &Payload::Bytes(piece(index))))?;
        }
        Ok(files[0])
    });
    image.fsck();
    let (mut fs, mut rng) = (image.reader(), fastrand::Rng::with_seed(1));
    image.disk.take_calls();
    for index in (0..PIECES).map(|_| rng.u64(..PIECES)) {
        assert_eq!(*fs.read_data(file, index * 512, 4096, Form::Lines, &[]).unwrap(), piece(index));
    }
    assert!(reads(&image.disk).len() < PIECES as usize + 10);
}

fn a_large_folder_is_read_once_and_in_large_pieces<V: Volume>(image: &Image<V>) {
    let names: Vec<_> = (0..5000).map(|index| format!("Photo number {index}.jpeg")).collect();
    let folder = image.change(|fs| {
        let folder = fs.make("/photos", EntryKind::Directory)?;
        names
            .iter()
            .try_for_each(|name| fs.create(folder, name, EntryKind::File, Times::default()).map(drop))
            .and(Ok(folder))
    });
    let mut fs = image.reader();
    image.disk.take_calls();
    let listed = fs.list_all(folder).unwrap().entries;
    assert!(listed.iter().map(|entry| &entry.name).eq(&names));
    assert!(listed.iter().all(|entry| fs.lookup(folder, &entry.name.to_uppercase()).as_ref() == Ok(entry)));
    assert!(reads(&image.disk).len() < 20);
}

/// Each file's data comes between the folder's clusters.
fn a_listing_gives_the_ids_of_entries_that_span_clusters<V: Volume>(image: &Image<V>) {
    let (folder, ids) = image.change(|fs| {
        let (folder, mut ids) = (fs.make("/scattered", EntryKind::Directory)?, Vec::new());
        for length in (1..255).step_by(7) {
            let id = fs.create(folder, &"n".repeat(length), EntryKind::File, Times::default())?.id;
            fs.write(id, 0, &Payload::Bytes(noise(length as u64, 512)))?;
            ids.push(id);
        }
        Ok((folder, ids))
    });
    assert!(ids.iter().any(|id| id % 2 == 1), "no entry spans clusters that lie apart");
    let mut fs = image.reader();
    let mut listed = fs.list_all(folder).unwrap().entries;
    listed.sort_by_key(|entry| entry.name.len());
    assert_eq!(listed, Vec::from_iter(ids.iter().map(|&id| fs.stat(id).unwrap())));
}

fn opening_reads_little<V: Volume>(image: &Image<V>) {
    image.disk.take_calls();
    image.reader();
    let reads = reads(&image.disk);
    assert!(reads.len() <= 4 && reads.iter().sum::<u32>() <= 16 << 10, "{reads:?}");
}

fn what_is(disk: impl Block + Clone) -> [String; 2] {
    let (selector, options) = Default::default();
    [Exfat(disk.clone()).open(selector, options).map(drop), Fat(disk).open(selector, options).map(drop)]
        .map(|result| refused(result, ErrorKind::Unrecognized))
}

#[test]
fn other_file_systems_are_named() {
    let signatures: [(usize, &[u8], &str); 7] = [
        (3, b"NTFS    ", "this is NTFS"),
        (3, b"-FVE-FS-", "this is BitLocker"),
        (0, b"LUKS\xba\xbe\0\x02", "this is LUKS"),
        (32, b"NXSB", "this is APFS"),
        (1024, b"H+\0\x04", "this is HFS+"),
        (1080, b"\x53\xef", "this is ext4"),
        (0x8000, b"\x01CD001", "this is ISO 9660"),
    ];
    // The old volume's backup boot region is still there.
    let old = exfat(8 * MIB, &[]).peek(0, 1 << 20);
    for (offset, signature, name) in signatures {
        let mut bytes = old.clone();
        bytes[..4096].fill(0);
        bytes[offset..][..signature.len()].copy_from_slice(signature);
        assert!(
            what_is(TestDisk::memory(bytes, 512)).iter().all(|message| message.starts_with(&format!("unit 0: {name}"))),
            "{name}"
        );
    }
    for (bytes, text) in [(vec![0; 8192], "blank"), (noise(1, 1 << 20), "no known"), (vec![1; 512], "no known")] {
        assert!(what_is(TestDisk::memory(bytes, 512)).iter().all(|message| message.contains(text)), "{text}");
    }
    let (selector, options) = Default::default();
    let on_fat = Exfat(fat(40 * MIB, &["-F32"]).disk).open(selector, options);
    assert!(refused(on_fat, ErrorKind::Unrecognized).starts_with("unit 0: this is FAT32"));
    let on_exfat = Fat(exfat(8 * MIB, &[]).disk).open(selector, options);
    assert!(refused(on_exfat, ErrorKind::Unrecognized).starts_with("unit 0: this is exFAT"));
}
