//! Oddities that other FAT writers leave behind.

use usbstack_fat::Fat;
use usbstack_native_tests::volumes::Files;
use usbstack_storage::{EntryKind, FileSystem, Payload, Result};
use usbstack_testkit::noise;

use crate::image::{Disk, Image, MIB, fat};
use crate::raw::number;

fn fat32() -> Image<Fat<Disk>> {
    fat(36 * MIB, &["-F32", "-s1"])
}

#[test]
fn a_moved_folder_gets_its_new_parent_though_its_dots_have_long_names() {
    let image = fat32();
    let [moved, parent] =
        image.change(|fs| Ok(["/MOVED", "/PARENT"].map(|path| fs.make(path, EntryKind::Directory).unwrap())));
    let start = image.geometry().unwrap().offset(image.first_cluster(moved));
    for (index, short) in (0..).zip(image.peek(start, 64).chunks(32)) {
        let mut long = [0; 32];
        (long[0], long[1], long[3], long[11]) = (0x41, b'.', short[1] * u8::from(short[1] == b'.'), 0x0F);
        long[13] = short[..11].iter().fold(0u8, |sum, &byte| sum.rotate_right(1).wrapping_add(byte));
        image.poke(start + 64 * index, &[&long, short].concat());
    }
    let mut expected = image.peek(start, 128);
    expected[96 + 26] = image.first_cluster(parent) as u8;
    image.change(|fs| fs.rename(moved, parent, "MOVED", false));
    assert_eq!(image.peek(start, 128), expected);
}

#[test]
fn a_chain_that_is_longer_than_its_file_leaks_nothing() {
    type Change = fn(&mut <Fat<Disk> as usbstack_storage::Volume>::FileSystem, u64) -> Result<()>;
    let changes: [Change; 5] = [
        |fs, id| fs.remove(id),
        |fs, _| fs.put("/FILE", b"new").map(drop),
        |fs, id| fs.set_size(id, 0),
        |fs, id| fs.set_size(id, 1010),
        |fs, id| fs.write(id, 3000, &Payload::Zeros(1)),
    ];
    let image = fat32();
    for (size, change) in [0, 1000].into_iter().flat_map(|size| changes.map(|change| (size, change))) {
        image.change(|fs| fs.put("/FILE", &noise(1, 5000)));
        let id = image.reader().resolve("/FILE").unwrap().id;
        image.set_size(id, size);
        image.change(|fs| change(fs, id));
        image.fsck();
    }
}

#[test]
fn spare_clusters_that_run_into_another_file_are_freed_only_up_to_it() {
    let image = fat32();
    let [long, other] =
        image.change(|fs| Ok(["/LONG", "/OTHER"].map(|path| fs.put(path, &noise(1, 2048)).unwrap().id)));
    let last = image.first_cluster(long) + 3;
    image.link(last, image.first_cluster(other));
    image.link(last + number(&image.peek(36, 4), 0..4) * 128, image.first_cluster(other));
    image.set_size(long, 1);
    image.change(|fs| fs.remove(long));
    assert!(image.reader().get("/OTHER").unwrap() == noise(1, 2048));
    image.fsck();
}
