//! Costs on very large volumes and folders, counted in reads.

use usbstack_native_tests::volumes::{Files, set_checksum};
use usbstack_storage::{EntryKind, FileSystem, Payload};
use usbstack_testkit::Call;

use crate::image::{Disk, MIB, exfat, fat};

fn reads(disk: &Disk) -> Vec<u32> {
    let length = |call| if let Call::Read { length, .. } = call { Some(length) } else { None };
    disk.take_calls().into_iter().filter_map(length).collect()
}

#[test]
fn fat32s_table_is_read_in_large_pieces() {
    let image = fat(1024 * MIB, &["-F32", "-s1"]);
    image.disk.take_calls();
    let free = image.writer().free_space().unwrap();
    assert_eq!(free, image.reader().info().capacity - 512);
    assert!(reads(&image.disk).iter().filter(|&&length| length > 950_000).count() >= 7, "the table is 8 MiB");
}

#[test]
fn a_huge_folder_is_indexed_once_however_many_small_ones_are_used() {
    const FILES: usize = 540_000;
    let image = exfat(64 * MIB, &["-c", "128K"]);
    let (huge, small) = image.change(|fs| {
        let huge = fs.make("/huge", EntryKind::File)?;
        (0..50).try_for_each(|part| fs.write(huge, part * MIB, &Payload::Zeros(MIB as u32)))?;
        fs.make("/small", EntryKind::Directory)?;
        Ok((huge, fs.make("/000000", EntryKind::File)?))
    });
    let mut set = image.peek(small, 96);
    let mut entries = Vec::with_capacity(FILES * set.len());
    for index in 0..FILES {
        format!("{index:06}").bytes().enumerate().for_each(|(at, digit)| set[66 + 2 * at] = digit);
        let sum = set_checksum(&set);
        set[2..4].copy_from_slice(&sum);
        entries.extend_from_slice(&set);
    }
    image.poke(image.geometry().unwrap().offset(image.first_cluster(huge)), &entries);
    image.edit_set(huge, |set| set[4] = 0x10);

    let mut fs = image.reader();
    fs.resolve("/huge/539999").unwrap();
    image.disk.take_calls();
    assert!(fs.resolve("/small/missing").is_err() && fs.resolve("/huge/000001").is_ok());
    assert!(reads(&image.disk).len() < 10);
}
