//! Sectors that the device cannot read.

use usbstack_exfat::Exfat;
use usbstack_fat::Fat;
use usbstack_native_tests::volumes::Files;
use usbstack_storage::{EntryKind, ErrorKind, FileSystem, Form, Payload, Result, Volume};
use usbstack_testkit::noise;

use crate::failing::Failing;
use crate::image::{Image, MIB, exfat, fat, open, refused};
use crate::raw::number;

#[test]
fn a_bad_sector_in_a_folder_costs_only_the_entries_in_it() {
    let image = exfat(8 * MIB, &["-c", "64K"]);
    let ids = image
        .change(|fs| (0..300).map(|index| fs.make(&format!("/{index}"), EntryKind::File)).collect::<Result<Vec<_>>>());
    let driver = Exfat(Failing::with_bad_bytes(&image.disk, &[ids[250]]));
    let bad = ids[250] / 512 * 512;
    let outside = ids.iter().filter(|&id| id + 96 <= bad || *id >= bad + 512).count();
    let label = ids[0] - ids[0] % (64 << 10);
    assert_eq!(image.peek(label, 1), [0x83]);
    // With the label deleted, opening looks for one in all of the root.
    for entry_type in [0x83, 0x03] {
        image.poke(label, &[entry_type]);
        let (entries, skipped) = open(&driver, false).unwrap().entries();
        assert_eq!((entries.len(), skipped), (outside, 1));
        assert_eq!(open(&driver, false).unwrap().resolve("/299").unwrap().id, ids[299]);
        refused(open(&driver, false).unwrap().resolve("/250"), ErrorKind::Device);
    }
    refused(open(&driver, true), ErrorKind::Device);
}

/// The offset and size of FAT's first table.
fn first_table(image: &Image<impl Volume>) -> (u64, u64) {
    let boot = image.peek(0, 512);
    let sectors = if number(&boot, 22..24) == 0 { number(&boot, 36..40) } else { number(&boot, 22..24) };
    (number(&boot, 14..16) * 512, sectors * 512)
}

#[test]
fn fats_second_table_stands_in_for_bad_sectors_of_the_first() {
    for (size, width) in [(MIB, "-F12"), (8 * MIB, "-F16"), (40 * MIB, "-F32")] {
        let (image, content) = (fat(size, &[width, "-s1"]), noise(1, 600_000));
        image.change(|fs| fs.put("/file", &content));
        let (table, length) = first_table(&image);
        for bad in [&[table][..], &[table + 512], &[table + 512, table + length, table + length + 1024]] {
            let driver = Fat(Failing::with_bad_bytes(&image.disk, bad));
            let mut fs = open(&driver, false).unwrap();
            assert!(fs.get("/file").unwrap() == content, "{width} {bad:?}");
            assert_eq!(fs.free_space(), image.reader().free_space());
            assert!(driver.0.failed_reads.get() < 10, "a bad sector is not asked for again and again");
            refused(open(&driver, true), ErrorKind::Device);
        }
    }
}

#[test]
fn with_both_tables_bad_a_file_is_read_up_to_the_lost_link() {
    let (image, content) = (fat(8 * MIB, &["-F16", "-s1"]), noise(1, 600_000));
    let id = image.change(|fs| fs.put("/file", &content)).id;
    let (table, length) = first_table(&image);
    // The file starts at cluster 2, and a sector holds 256 links.
    for (bad, clusters) in [(table, 1), (table + 512, 255)] {
        let mut fs = open(&Fat(Failing::with_bad_bytes(&image.disk, &[bad, bad + length])), false).unwrap();
        let last = (clusters - 1) * 512;
        assert_eq!(*fs.read_data(id, last as u64, 4096, Form::Lines, &[]).unwrap(), content[last..][..512]);
        refused(fs.get("/file"), ErrorKind::Device);
    }
}

#[test]
fn a_bad_sector_in_exfats_table_leaves_the_files_that_need_no_chain() {
    let image = exfat(8 * MIB, &[]);
    image.change(|fs| fs.put("/file", &noise(1, 50_000)));
    let driver = Exfat(Failing::with_bad_bytes(&image.disk, &[image.geometry().unwrap().table]));
    assert!(open(&driver, false).unwrap().get("/file").unwrap() == noise(1, 50_000));
    refused(open(&driver, true), ErrorKind::Device);
}

#[test]
fn the_backup_stands_in_for_an_unreadable_boot_sector() {
    fn check<V: Volume>(image: &Image<impl Volume>, driver: fn(Failing) -> V, backup: u64) {
        image.change(|fs| fs.put("/file", b"x"));
        let one_bad = driver(Failing::with_bad_bytes(&image.disk, &[0]));
        assert_eq!(open(&one_bad, false).unwrap().get("/file").unwrap(), b"x");
        refused(open(&one_bad, true), ErrorKind::Device);
        refused(open(&driver(Failing::with_bad_bytes(&image.disk, &[0, backup])), false), ErrorKind::Device);
    }
    check(&fat(40 * MIB, &["-F32"]), Fat, 6 * 512);
    check(&exfat(8 * MIB, &[]), Exfat, 12 * 512);
}

#[test]
fn a_bad_sector_that_is_only_near_the_boot_sector_costs_nothing() {
    let image = fat(40 * MIB, &["-F32"]);
    let mut fs = open(&Fat(Failing::with_bad_bytes(&image.disk, &[3 * 512])), true).unwrap();
    fs.put("/file", b"x").and_then(|_| fs.flush()).unwrap();
    assert_eq!(image.reader().get("/file").unwrap(), b"x");
}

/// A writer, with a file, whose empty `/folder` has had only its first page read.
fn before_a_new_page(image: &Image<impl Volume>, disk: &Failing) -> (impl FileSystem, u64) {
    let folder = image.change(|fs| fs.put("/file", b"x").and(fs.make("/folder", EntryKind::Directory)));
    let start = image.geometry().unwrap().offset(image.first_cluster(folder));
    (open(&Exfat(disk.clone()), true).unwrap(), start)
}

/// Makes enough entries to reach the folder's second page, each straight after a write.
fn fill_a_page(fs: &mut impl FileSystem, mut before_each: impl FnMut(usize)) -> Result<()> {
    let file = fs.resolve("/file")?.id;
    (0..45).try_for_each(|index| {
        before_each(index);
        fs.write(file, index as u64 * 512, &Payload::copy_of(&[index as u8 + 1; 512]))?;
        fs.make(&format!("/folder/{index}"), EntryKind::File).map(drop)
    })
}

#[test]
fn a_bad_sector_that_only_read_ahead_meets_does_not_stop_a_write() {
    let image = exfat(8 * MIB, &["-c", "64K"]);
    let disk = Failing::with_bad_bytes(&image.disk, &[]);
    let (mut fs, folder) = before_a_new_page(&image, &disk);
    disk.bad_bytes.borrow_mut().push(folder + 8000);
    fill_a_page(&mut fs, |_| {}).and_then(|()| fs.flush()).unwrap();
    assert!(disk.failed_reads.get() > 0 && image.reader().entries().0.len() == 47);
    image.fsck();
}

#[test]
fn a_failed_write_is_never_taken_for_a_failed_read_ahead() {
    for lost in 1..45 {
        let image = exfat(8 * MIB, &["-c", "64K"]);
        let disk = Failing::with_bad_bytes(&image.disk, &[]);
        let (mut fs, _) = before_a_new_page(&image, &disk);
        fill_a_page(&mut fs, |index| disk.loses_next_write.set(index == lost)).and_then(|()| fs.flush()).unwrap();
        let written: Vec<_> = (1..=45).flat_map(|byte| [byte; 512]).collect();
        assert!(image.reader().get("/file").unwrap() == written, "write {lost}");
    }
}
