//! What only FAT has, with mtools as the other implementation.

use std::path::Path;

use usbstack_native_tests::volumes::{Files, tree_of_folder};
use usbstack_storage::{Attributes, EntryKind, ErrorKind, FileSystem, Payload, Times, Timestamp};
use usbstack_testkit::{Run, noise, tool};

use crate::image::{MIB, fat, refused};

const WIDTHS: [(u64, &str, &str); 3] =
    [(4 * MIB, "-F12", "FAT12"), (20 * MIB, "-F16", "FAT16"), (300 * MIB, "-F32", "FAT32")];

fn mtool(program: &str, image: &Path) -> std::process::Command {
    let mut command = tool(program);
    command.env("TZ", "UTC").arg("-i").arg(image);
    command
}

fn names() -> Vec<String> {
    let fixed =
        ["UPPER.TXT", "lower.txt", "HALF.txt", "Mixed.Txt", ".hidden", "a.b.c", "thirteen char", "déjà vu", "写真"];
    let similar = (0..40).map(|index| format!("Holiday photo {index}.jpeg"));
    fixed.map(String::from).into_iter().chain(["n".repeat(255)]).chain(similar).collect()
}

#[test]
fn we_read_what_mtools_wrote() {
    let source = tempfile::tempdir().unwrap();
    let folder = source.path().join("Top folder");
    std::fs::create_dir_all(folder.join("empty")).unwrap();
    for (index, name) in names().iter().enumerate() {
        std::fs::write(folder.join(name), noise(index as u64, index * 1777)).unwrap();
    }
    for (size, width, format) in WIDTHS {
        let image = fat(size, &[width, "-n", "MY STICK", "-i", "12345678"]);
        mtool("mcopy", image.path()).arg("-s").arg(&folder).arg("::/").succeeds();
        let mut fs = image.reader();
        assert_eq!((&*fs.info().format, &*fs.info().label, fs.info().serial), (format, "MY STICK", 0x1234_5678));
        assert!(fs.tree() == tree_of_folder(source.path()), "{format}");
        assert_eq!(fs.resolve("/topfol~1/DÉJÀ VU").unwrap().name, "déjà vu");
    }
}

#[test]
fn mtools_reads_what_we_wrote() {
    for (size, width, format) in WIDTHS {
        let (image, target) = (fat(size, &[width]), tempfile::tempdir().unwrap());
        image.change(|fs| {
            fs.make("/Top folder", EntryKind::Directory)?;
            let mut files = names().into_iter().enumerate();
            files
                .try_for_each(|(index, name)| fs.put(&format!("/Top folder/{name}"), &noise(1, index * 1777)).map(drop))
        });
        image.fsck();
        mtool("mcopy", image.path()).args(["-s", "::/Top folder"]).arg(target.path()).succeeds();
        assert!(image.reader().tree() == tree_of_folder(target.path()), "{format}");
    }
}

#[test]
fn times_are_the_callers_wall_clock_and_attributes_are_kept() {
    let image = fat(4 * MIB, &[]);
    // 2024-06-01 12:00 UTC
    let modified = Some(Timestamp { seconds: 1_717_243_200, nanoseconds: 0, utc_offset: Some(120) });
    let id = image.change(|fs| fs.put("/file", b"x")).id;
    image.change(|fs| {
        fs.set_times(id, Times { modified, ..Times::default() }).and(fs.set_attributes(id, Attributes::READ_ONLY))
    });
    assert!(mtool("mdir", image.path()).succeeds().contains("2024-06-01  14:00"));
    assert_eq!(mtool("mattrib", image.path()).arg("::/file").succeeds().split_whitespace().next(), Some("R"));
    let expected = Timestamp { seconds: 1_717_243_200 + 7200, nanoseconds: 0, utc_offset: None };
    assert_eq!(image.reader().stat(id).unwrap().times.modified, Some(expected));
}

// F1
#[test]
fn a_fat32_layout_with_few_clusters_is_fat32() {
    let image = fat(32 * MIB, &["-F32"]);
    let info = image.reader().info();
    assert!(info.format == "FAT32" && info.capacity / u64::from(info.cluster_size) < 65525);
    image.change(|fs| fs.put("/file", &noise(1, 100_000)));
    assert_eq!(image.reader().get("/file").unwrap(), noise(1, 100_000));
    assert_eq!(image.chain(&image.geometry().unwrap(), 3).count(), 196);
    tool("fsck.fat").arg("-n").arg(image.path()).succeeds();
}

#[test]
fn a_file_too_large_for_fat_is_refused() {
    let image = fat(5 << 30, &["-F32"]);
    image.change(|fs| {
        let id = fs.put("/file", b"x")?.id;
        assert!(refused(fs.set_size(id, 1 << 32), ErrorKind::TooLarge).contains("FAT32"));
        refused(fs.write(id, u32::MAX.into(), &Payload::Zeros(1)), ErrorKind::TooLarge);
        fs.set_size(id, u32::MAX.into()).and(fs.set_size(id, 1))
    });
    assert_eq!(image.reader().get("/file").unwrap(), b"x");
    image.fsck();
}

#[test]
fn a_full_root_folder_says_so() {
    let image = fat(MIB, &["-r16", "-a"]);
    image.change(|fs| {
        (0..16).try_for_each(|index| fs.make(&format!("/{index}"), EntryKind::File).map(drop))?;
        assert!(refused(fs.make("/more", EntryKind::Directory), ErrorKind::NoSpace).contains("folder is full"));
        Ok(())
    });
    image.fsck();
}

#[test]
fn a_long_name_that_belongs_to_another_short_one_is_ignored() {
    let image = fat(MIB, &[]);
    let id = image.change(|fs| fs.put("/A long name", b"x")).id;
    // As DOS would rename it, to a name that starts with code page 437's 0xE5.
    image.poke(id + 32, b"\x05\x90      TXT");
    assert_eq!(image.reader().tree(), [("/σÉ.TXT".into(), Some(b"x".into()))].into());
}

#[test]
fn the_dirty_flag_in_the_table_counts_too() {
    let image = fat(40 * MIB, &["-F32"]);
    image.link(1, 0x07FF_FFFF);
    assert!(image.reader().info().dirty);
    refused(image.open(true), ErrorKind::ReadOnly);
}

#[test]
fn the_backup_boot_sector_serves_for_reading() {
    let image = fat(40 * MIB, &["-F32"]);
    image.change(|fs| fs.put("/file", b"x"));
    image.poke(0, &[0; 512]);
    assert_eq!(image.reader().get("/file").unwrap(), b"x");
    assert!(refused(image.open(true), ErrorKind::Damaged).contains("boot sector"));
}
