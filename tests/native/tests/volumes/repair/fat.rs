//! Damage that only FAT can have.

use usbstack_native_tests::volumes::{Files, faults, repair};
use usbstack_storage::{EntryKind, FileSystem};
use usbstack_testkit::noise;

use super::{kinds, small_fat32};
use crate::image::{MIB, fat};

#[test]
fn a_folder_with_two_names_after_a_cut_keeps_the_new_one() {
    for (from, to) in [("/A", "/B"), ("/B", "/A")] {
        let image = small_fat32();
        let [old, new] = image.change(|fs| {
            let ids = ["/A", "/B", &format!("{from}/D")].map(|path| fs.make(path, EntryKind::Directory).unwrap());
            fs.put(&format!("{from}/D/F"), b"moved")?;
            Ok([ids[2], fs.make(&format!("{to}/D"), EntryKind::File)?])
        });
        image.poke(new, &image.peek(old, 32));
        image.set_dirty();
        assert_eq!(kinds(&image.repaired_despite_cuts()), ["dirty", "dot-entries", "half-done-move"]);
        assert!(image.reader().tree().keys().filter(|path| path.ends_with('F')).eq([&format!("{to}/D/F")]));
    }
}

#[test]
fn the_second_table_follows_the_first_but_lends_it_lost_links() {
    let image = small_fat32();
    image.change(|fs| fs.put("/big", &noise(0, 100_000)));
    let (sound, geometry) = (image.bytes(), image.geometry().unwrap());
    for sector in [geometry.table, (geometry.table + geometry.heap) / 2 + 512] {
        image.poke(sector, &[0; 512]);
        assert!(kinds(&image.repaired_despite_cuts()).contains(&"table-copies"));
        assert!(image.reader().get("/big").unwrap() == noise(0, 100_000));
        assert!(image.bytes()[geometry.heap as usize..] == sound[geometry.heap as usize..]);
    }
}

#[test]
fn the_second_table_completes_a_chain_that_loops_or_ends_too_soon_in_the_first() {
    let image = small_fat32();
    let first = image.first_cluster(image.change(|fs| fs.put("/big", &noise(0, 100_000))).id);
    let place = image.geometry().unwrap().table + 4 * (first + 9);
    for link in [first as u32 + 2, 0x0FFF_FFFF] {
        image.poke(place, &link.to_le_bytes());
        image.repaired_despite_cuts();
        assert!(image.reader().tree() == [("/big".into(), Some(noise(0, 100_000)))].into());
    }
}

#[test]
fn the_boot_sector_its_backup_and_the_free_count_are_restored() {
    for (offset, length, kind) in
        [(0, 512, "boot-sector"), (6 * 512, 512, "boot-sector"), (512 + 488, 4, "free-count"), (512, 4, "free-count")]
    {
        let image = small_fat32();
        image.change(|fs| fs.put("/a", b"a"));
        let boot = image.peek(0, 512);
        image.poke(offset, &vec![0; length]);
        assert_eq!(kinds(&image.repaired_despite_cuts()), [kind]);
        assert!(image.peek(0, 512) == boot && image.peek(6 * 512, 512) == boot);
    }
}

#[test]
fn the_tables_own_dirty_flag_is_cleared_too() {
    let image = fat(3 * MIB, &["-F16", "-s1", "-R1"]);
    let (sound, second) = (image.bytes(), 512 * (1 + u64::from(image.peek(22, 1)[0])));
    [512, second].into_iter().for_each(|table| image.poke(table + 3, &[0x7F]));
    assert_eq!(kinds(&image.repaired_despite_cuts()), ["dirty"]);
    assert!(image.bytes() == sound);
}

#[test]
fn a_wrong_layout_is_not_taken_for_damage_to_mend() {
    for image in [fat(3 * MIB, &["-F16", "-s1"]), small_fat32()] {
        image.change(|fs| fs.put("/big", &noise(0, 300_000)));
        image.poke(14, &[image.peek(14, 1)[0] + 1]);
        let before = image.bytes();
        let report = repair(&image.driver, false).unwrap();
        assert_eq!((faults(&report), report.writable), (vec!["stopped".into()], false));
        assert!(image.bytes()[512..] == before[512..]);
    }
}

#[test]
fn a_wrong_root_size_is_noticed_by_where_the_folders_lie() {
    let image = fat(3 * MIB, &["-F16", "-s1", "-r512"]);
    image.change(|fs| ["/A", "/B"].iter().try_for_each(|path| fs.make(path, EntryKind::Directory).map(drop)));
    image.poke(17, &1024u16.to_le_bytes());
    let before = image.bytes();
    assert_eq!(faults(&repair(&image.driver, false).unwrap()), ["stopped"]);
    assert!(image.bytes()[512..] == before[512..]);
}

#[test]
fn entries_in_the_places_of_the_dots_make_way() {
    let image = small_fat32();
    let folder = image.change(|fs| {
        let folder = fs.make("/D", EntryKind::Directory)?;
        let file = fs.make("/D/A long name", EntryKind::File)?;
        fs.write(file, 0, &usbstack_storage::Payload::copy_of(b"kept")).map(|()| folder)
    });
    let start = image.geometry().unwrap().offset(image.first_cluster(folder));
    let slots = image.peek(start, 128);
    image.poke(start, &[&slots[64..], &slots[..64]].concat());
    assert_eq!(kinds(&image.repaired_despite_cuts()), ["dot-entries", "stray-entries"]);
    assert_eq!(image.peek(start, 64), slots[..64]);
}

#[test]
fn bad_and_duplicate_short_names_are_changed_and_long_names_stay() {
    let image = small_fat32();
    let names: [&[u8; 11]; 5] = [b"SAME    TXT", b"SAME    TXT", b" LEAD   TXT", b"A>B     TXT", b"\x95\\      TXT"];
    let ids = image.chained(["/0", "/1", "/2", "/3", "/4"], 1);
    ids.iter().zip(names).for_each(|(&id, name)| image.poke(id, name));
    let report = image.repaired_despite_cuts();
    assert_eq!(kinds(&report), ["duplicate-name", "invalid-name"]);
    for (seed, name) in (0..).zip(["/SAME.TXT", "/SAME~1.TXT", "/ LEAD.TXT", "/A_B.TXT"]) {
        assert!(image.reader().get(name).unwrap() == noise(seed, 512), "{name}");
    }
    // That one is a character of Shift JIS.
    assert_eq!((image.peek(ids[4], 11), report.notes.len()), (names[4].into(), 1));
}

#[test]
fn a_long_name_that_has_lost_its_file_is_cleared() {
    let image = small_fat32();
    let id = image.change(|fs| fs.make("/A long name", EntryKind::File));
    image.poke(id + 32, b"OTHER      ");
    assert_eq!(kinds(&image.repaired_despite_cuts()), ["stray-entries"]);
}

#[test]
fn the_label_that_was_shown_ends_up_in_both_places() {
    for offset in [None, Some(71)] {
        let image = fat(MIB, &["-F32", "-s1", "-n", "STICK"]);
        match offset {
            Some(offset) => image.poke(offset, b"OTHER"),
            None => image.poke(image.geometry().unwrap().offset(2), &[0xE5]),
        }
        assert_eq!(kinds(&image.repaired_despite_cuts()), ["label"]);
        assert_eq!((image.reader().info().label, image.peek(71, 6)), ("STICK".into(), b"STICK ".into()));
    }
}

#[test]
fn fat12_links_that_lie_across_two_sectors_survive_a_cut() {
    let image = fat(MIB / 2, &["-F12", "-s1"]);
    // Cluster 341's link starts in the last byte of a sector, and is the first file's last before they meet.
    let [a, b] = image.change(|fs| {
        fs.put("/FILLER", &[0; 338 * 512])?;
        Ok([fs.put("/A", &noise(0, 2048))?.id, fs.put("/B", &noise(1, 1024))?.id])
    });
    assert_eq!(image.peek(a + 26, 2), 340u16.to_le_bytes());
    let (first, second) = (image.peek(a, 32), image.peek(b, 32));
    image.poke(a.min(b), &[&second[..26], &342u16.to_le_bytes(), &second[28..]].concat());
    image.poke(a.max(b), &first);
    assert!(kinds(&image.repaired_despite_cuts()).contains(&"cross-link"));
}
