//! What only exFAT has.

use usbstack_exfat::Exfat;
use usbstack_native_tests::volumes::{Files, Workload};
use usbstack_storage::{EntryKind, ErrorKind, FileSystem, Form, Payload, Times, Timestamp};
use usbstack_testkit::{Call, noise};

use crate::image::{Disk, Image, MIB, exfat, refused};
use crate::raw::number;

/// 2024-06-01 12:00 UTC.
const NOON: i64 = 1_717_243_200;

// X1
#[test]
fn bytes_past_the_valid_length_read_as_zeros_and_an_append_zeroes_them() {
    for valid in [0, 1000] {
        let (image, mut expected) = (exfat(8 * MIB, &[]), noise(1, 1 << 20));
        let id = image.change(|fs| fs.put("/file", &expected)).id;
        image.edit_set(id, |set| set[40..48].copy_from_slice(&(valid as u64).to_le_bytes()));
        expected[valid..].fill(0);
        assert!(image.reader().stat(id).unwrap().size == MIB && image.reader().content(id).unwrap() == expected);

        image.change(|fs| fs.write(id, MIB, &Payload::copy_of(b"more")));
        expected.extend(b"more");
        assert!(image.peek(image.geometry().unwrap().offset(image.first_cluster(id)), expected.len()) == expected);
        image.fsck();
    }
}

// X2
#[test]
fn names_are_found_in_the_other_case_and_their_hashes_pass_fsck() {
    let (image, names) = (exfat(8 * MIB, &[]), ["/élan", "/дом", "/ｆｕｌｌ"]);
    image.change(|fs| names.iter().try_for_each(|name| fs.put(name, name.as_bytes()).map(drop)));
    image.fsck();
    for name in names {
        assert_eq!(image.reader().get(&name.to_uppercase()).unwrap(), name.as_bytes());
    }
}

/// The offset of the up-case table's entry, where mkfs.exfat puts it.
fn up_case_entry(image: &Image<Exfat<Disk>>) -> u64 {
    let geometry = image.geometry().unwrap();
    (geometry.offset(geometry.root)..).step_by(32).find(|&at| image.peek(at, 1) == [0x82]).unwrap()
}

// X2
#[test]
fn the_volumes_own_up_case_table_decides() {
    let image = exfat(8 * MIB, &[]);
    let entry = up_case_entry(&image);
    let offset = image.geometry().unwrap().offset(number(&image.peek(entry, 32), 20..24));
    image.poke(offset + 2 * 'é' as u64, &u16::from(b'E').to_le_bytes());
    let sum = image.peek(offset, 5836).iter().fold(0u32, |sum, &byte| sum.rotate_right(1).wrapping_add(byte.into()));
    image.poke(entry + 4, &sum.to_le_bytes());
    image.change(|fs| fs.put("/café", b"x"));
    image.fsck();
    assert_eq!(image.reader().get("/CAFE").unwrap(), b"x");
    refused(image.reader().get("/CAFÉ"), ErrorKind::NotFound);
}

#[test]
fn a_damaged_up_case_table_stops_only_writing() {
    let image = exfat(8 * MIB, &[]);
    image.change(|fs| fs.put("/file", b"x"));
    image.poke(up_case_entry(&image) + 4, &[0; 4]);
    assert_eq!(image.reader().get("/FILE").unwrap(), b"x");
    assert!(refused(image.open(true), ErrorKind::Damaged).contains("up-case"));
}

// X3
#[test]
fn a_vendor_entry_is_kept_by_rename_and_its_clusters_are_freed_by_remove() {
    let image = exfat(8 * MIB, &[]);
    let empty = image.reader().free_space().unwrap();
    let [clip, extra, _] = ["/clip", "/extra", "/later"].map(|path| {
        image.change(|fs| {
            fs.make(path, EntryKind::File)
                .and_then(|id| fs.write(id, 0, &Payload::copy_of(&noise(1, 9000))).and(Ok(id)))
        })
    });
    // The second file becomes the first one's vendor entry and two deleted entries.
    let vendor = [&[0xE1, 0x03][..], &[0x5A; 18], &image.peek(extra + 52, 12)].concat();
    image.edit_set(clip, |set| {
        set[1] = 3;
        set.extend(&vendor);
    });
    [32, 64].iter().for_each(|at| image.poke(extra + at, &[0x41]));
    let file = |path: &str| (path.into(), Some(noise(1, 9000)));
    assert!(image.reader().tree() == [file("/clip"), file("/later")].into());

    let moved = image.change(|fs| fs.rename(clip, fs.info().root, "a name of two entries", false)).id;
    assert_eq!(image.peek(moved + 4 * 32, 32), vendor);
    image.poke(moved + 4 * 32 + 2, &[0]);
    assert_eq!(image.reader().entries().1, 1, "the checksum covers the vendor entry");
    image.poke(moved + 4 * 32, &vendor);
    image.change(|fs| fs.remove(moved).and(fs.resolve("/later")).and_then(|later| fs.remove(later.id)));
    assert_eq!(image.reader().free_space().unwrap(), empty);
    image.fsck();
}

#[test]
fn an_unknown_benign_entry_is_left_alone() {
    let image = exfat(8 * MIB, &[]);
    let (place, guid) = (up_case_entry(&image) + 32, [&[0xA0, 0][..], &[0x5A; 30]].concat());
    image.poke(place, &guid);
    Workload::new(1, 1000).run(&mut image.writer(), 100);
    assert_eq!(image.peek(place, 32), guid);
}

// X4
#[test]
fn clusters_of_32_mib_are_never_read_whole() {
    let image = exfat(512 * MIB, &["-c", "32M"]);
    image.disk.take_calls();
    image.change(|fs| fs.put("/file", &noise(1, 5000)));
    assert_eq!(image.reader().get("/file").unwrap(), noise(1, 5000));
    let moved = image.disk.take_calls().into_iter().map(|call| match call {
        Call::Read { length, .. } => length as usize,
        Call::Write { data, .. } => data.len(),
        _ => 0,
    });
    assert!(moved.sum::<usize>() < 200_000);
    image.fsck();
}

// X5
#[test]
fn times_follow_their_zone_and_are_written_as_utc() {
    let image = exfat(8 * MIB, &[]);
    let id = image.change(|fs| fs.put("/file", b"x")).id;
    let modified = Some(Timestamp { seconds: NOON, nanoseconds: 0, utc_offset: Some(-300) });
    image.change(|fs| fs.set_times(id, Times { modified, ..Times::default() }));
    let entry = image.peek(id, 32);
    assert_eq!((number(&entry, 12..16), entry[23]), (44 << 25 | 6 << 21 | 1 << 16 | 12 << 11, 0x80));
    for (zone, hours, utc_offset) in [(0x88, -2, Some(120)), (0xF0, 4, Some(-240)), (0x00, 0, None)] {
        image.edit_set(id, |set| set[23] = zone);
        let expected = Timestamp { seconds: NOON + hours * 3600, nanoseconds: 0, utc_offset };
        assert_eq!(image.reader().stat(id).unwrap().times.modified, Some(expected));
    }
    image.edit_set(id, |set| set[8..25].fill(0));
    assert_eq!(image.reader().resolve("/file").unwrap().times, Times::default());
    assert_eq!(image.reader().get("/file").unwrap(), b"x");
}

#[test]
fn a_file_of_more_than_4_gib_is_read_and_written_at_its_end() {
    let (image, size) = (exfat(6 << 30, &[]), 5u64 << 30);
    let (id, geometry) = (image.change(|fs| fs.put("/big", b"x")).id, image.geometry().unwrap());
    // Writing it would take long, so it grows by its entry and the bitmap alone.
    image.set_size(id, size);
    let used = image.first_cluster(id) - 2 + size / geometry.cluster;
    image.poke(geometry.heap, &[vec![0xFF; used as usize / 8], vec![(1 << (used % 8)) - 1]].concat());
    image.poke(geometry.offset(image.first_cluster(id)) + size - 4, b"last");

    image.change(|fs| fs.write(id, size, &Payload::copy_of(b" and more")));
    assert_eq!(*image.reader().read_data(id, size - 4, 100, Form::Held, &[]).unwrap(), *b"last and more");
    image.fsck();
}

#[test]
fn the_backup_boot_region_serves_for_reading() {
    // Not in the serial number, which mkfs takes from the clock.
    for (offset, damage, cause) in
        [(113, &[0xEE][..], "checksum"), (5 * 512, &[1], "checksum"), (0, &[0; 512], "missing")]
    {
        let image = exfat(8 * MIB, &["-L", "Été"]);
        image.change(|fs| fs.put("/file", b"x"));
        image.poke(offset, damage);
        assert_eq!((image.reader().get("/file").unwrap(), image.reader().info().label), (b"x".into(), "Été".into()));
        assert!(refused(image.open(true), ErrorKind::Damaged).contains(cause));
    }
    let image = exfat(8 * MIB, &[]);
    [600, 12 * 512 + 600].iter().for_each(|&offset| image.poke(offset, &[1]));
    assert!(refused(image.open(false), ErrorKind::Damaged).contains("boot checksum"));
}

#[test]
fn writes_follow_the_specifications_order_inside_the_dirty_flag() {
    let image = exfat(8 * MIB, &[]);
    let geometry = image.geometry().unwrap();
    let steps = || -> Vec<_> {
        let step = |call| match call {
            Call::Write { offset: 0, data } => Some(if data[106] & 2 == 0 { "clean" } else { "dirty" }),
            Call::Write { offset, .. } if offset < geometry.heap => Some("table"),
            Call::Write { offset, .. } if offset < geometry.offset(3) => Some("bitmap"),
            Call::Write { offset, .. } => {
                Some(if offset < geometry.offset(geometry.root + 1) { "entry" } else { "data" })
            }
            Call::Flush => Some("|"),
            _ => None,
        };
        image.disk.take_calls().into_iter().filter_map(step).collect()
    };
    steps();
    let [a, b] = ["/a", "/b"].map(|path| image.change(|fs| fs.put(path, b"x")).id);
    assert_eq!(steps().join(" "), ["dirty | data bitmap | entry | clean |"; 2].join(" "));
    image.change(|fs| fs.write(a, 4096, &Payload::Zeros(4096)));
    assert_eq!(steps().join(" "), "dirty | data data table bitmap | entry | clean |");
    image.change(|fs| fs.remove(b));
    assert_eq!(steps().join(" "), "dirty | entry | bitmap | clean |");
}

#[test]
fn a_file_whose_first_two_entries_straddle_a_sector_survives_half_an_update() {
    let image = exfat(8 * MIB, &[]);
    let id = image.change(|fs| fs.put("/a", b"old")).id;
    // Other drivers start sets in a sector's last slot.
    let (set, place) = (image.peek(id, 96), id.next_multiple_of(512) - 32);
    image.poke(up_case_entry(&image) + 32, &vec![0x41; (place - up_case_entry(&image) - 32) as usize]);
    image.poke(place, &set);
    image.change(|fs| fs.write(place, 3, &Payload::copy_of(b"er")));
    image.poke(place + 32, &set[32..]);
    assert_eq!(image.reader().entries().1, 1, "on a clean volume this is damage");
    image.poke(106, &[2]);
    assert_eq!(image.reader().get("/a").unwrap(), b"old");
}

#[test]
fn a_folder_with_no_clusters_can_be_filled() {
    let image = exfat(8 * MIB, &[]);
    for path in ["/a", "/b"] {
        let id = image.change(|fs| fs.make(path, EntryKind::File));
        image.edit_set(id, |set| set[4] = 0x10);
    }
    image.change(|fs| fs.put("/a/x", b"1").and(fs.put("/b/x", b"2")));
    assert_eq!(["/a/x", "/b/x"].map(|path| image.reader().get(path).unwrap()), [b"1", b"2"]);
    image.fsck();
}

#[test]
fn a_folder_that_claims_part_of_a_cluster_has_all_of_it() {
    let image = exfat(8 * MIB, &[]);
    let folder = image.change(|fs| fs.make("/a", EntryKind::Directory));
    image.change(|fs| fs.put("/a/first", b"1").and(fs.put("/a/second", b"2")));
    let expected = image.reader().tree();
    image.set_size(folder, 100);
    assert_eq!(image.writer().tree(), expected);
}
