//! Damage that both formats can have.

use usbstack_native_tests::volumes::{Files, faults, readable, repair};
use usbstack_storage::{EntryKind, ErrorKind, FileSystem};
use usbstack_testkit::noise;

use super::{Driver, kinds};
use crate::image::{Image, refused};

const END: u64 = 0xFFFF_FFFF;
const BAD: u64 = 0xFFFF_FFF7;

macro_rules! on_both_small {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn on_exfat() {
                super::$test(&crate::repair::small_exfat());
            }

            #[test]
            fn on_fat() {
                super::$test(&crate::repair::small_fat32());
            }
        }
    )+};
}

on_both_small!(
    a_sound_volume_has_no_findings,
    a_dirty_volume_takes_writes_again,
    cross_linked_files_get_copies,
    a_file_that_starts_inside_another_does_not_shorten_it,
    a_file_that_runs_into_a_folder_and_the_root_harms_neither,
    two_folders_with_the_same_clusters_both_keep_their_files,
    a_folder_inside_itself_becomes_empty,
    a_chain_with_no_owner_becomes_a_file,
    lost_chains_that_loop_or_join_are_kept_once,
    a_broken_or_looping_chain_keeps_what_can_be_read,
    a_chain_longer_than_its_file_gives_its_tail_to_a_new_file,
    an_absurd_size_is_cut_to_the_chain,
    a_cluster_that_is_marked_bad_is_copied_and_stays_marked,
    entries_behind_an_end_mark_come_back,
    a_cross_link_with_no_room_for_a_copy_is_named_and_left,
    a_full_volume_keeps_a_lost_chain_in_its_root,
    a_volume_larger_than_its_disk_is_named_and_not_written,
);

fn a_sound_volume_has_no_findings(image: &Image<impl Driver>) {
    image.change(|fs| {
        usbstack_native_tests::volumes::Workload::new(3, 3000).run(fs, 200);
        Ok(())
    });
    let before = image.bytes();
    assert_eq!(image.repaired().findings, []);
    assert!(image.bytes() == before);
}

fn a_dirty_volume_takes_writes_again(image: &Image<impl Driver>) {
    image.change(|fs| fs.put("/a", b"a"));
    let clean = image.bytes();
    image.set_dirty();
    refused(image.open(true), ErrorKind::ReadOnly);
    let report = image.repaired();
    assert!(report.volume.dirty && kinds(&report) == ["dirty"] && image.bytes() == clean);
}

fn cross_linked_files_get_copies(image: &Image<impl Driver>) {
    let [a, b] = image.chained(["/A", "/B"], 4).map(|id| image.clusters_of(id));
    image.link_in_all_copies(b[1], a[2]);
    assert_eq!(kinds(&image.repaired_despite_cuts()), ["cross-link", "lost-chain"]);
    let (mut fs, [a, b]) = (image.reader(), [0, 1].map(|seed| noise(seed, 2048)));
    assert!(fs.get("/A").unwrap() == a && fs.get("/B").unwrap() == [&b[..1024], &a[1024..]].concat());
    assert!(fs.get("/FOUND.000/FILE0000.CHK").unwrap() == b[1024..]);
}

fn a_file_that_starts_inside_another_does_not_shorten_it(image: &Image<impl Driver>) {
    let [short, long] = image.chained(["/A", "/B"], 4);
    image.set_first_cluster(short, image.first_cluster(long));
    image.set_size(short, 600);
    image.repaired_despite_cuts();
    assert!(image.reader().get("/B").unwrap() == noise(1, 2048));
}

fn a_file_that_runs_into_a_folder_and_the_root_harms_neither(image: &Image<impl Driver>) {
    let [a, b] = image.chained(["/A", "/B"], 2);
    let folder = image.change(|fs| {
        let folder = fs.make("/D", EntryKind::Directory)?;
        fs.make("/D/SUB", EntryKind::Directory)?;
        fs.put("/D/SUB/F", b"inside").map(|_| folder)
    });
    image.link(image.first_cluster(a), image.geometry().unwrap().root);
    image.link(image.first_cluster(b), image.first_cluster(folder));
    assert!(kinds(&image.repaired_despite_cuts()).contains(&"cross-link"));
}

fn two_folders_with_the_same_clusters_both_keep_their_files(image: &Image<impl Driver>) {
    let [wrong, right] = image.change(|fs| {
        let ids = ["/A", "/B", "/B/SUB"].map(|path| fs.make(path, EntryKind::Directory).unwrap());
        fs.put("/B/SUB/F", &noise(0, 700)).map(|_| [ids[0], ids[1]])
    });
    image.set_first_cluster(wrong, image.first_cluster(right));
    image.repaired();
    assert!(["/A/SUB/F", "/B/SUB/F"].iter().all(|path| image.reader().get(path).unwrap() == noise(0, 700)));
}

fn a_folder_inside_itself_becomes_empty(image: &Image<impl Driver>) {
    let [outer, inner] = image.change(|fs| {
        let ids = ["/A", "/A/B"].map(|path| fs.make(path, EntryKind::Directory).unwrap());
        fs.put("/A/F", b"once").map(|_| ids)
    });
    image.set_first_cluster(inner, image.first_cluster(outer));
    image.set_dirty();
    assert!(kinds(&image.repaired_despite_cuts()).contains(&"folder-loop"));
    assert!(image.reader().tree().keys().filter(|path| path.starts_with("/A")).eq(["/A", "/A/B", "/A/F"]));
}

/// Removes an entry, and nothing that it owned.
fn orphan(image: &Image<impl Driver>, id: u64) {
    match image.is_exfat() {
        true => (0..3).for_each(|slot| image.poke(id + 32 * slot, &[image.peek(id + 32 * slot, 1)[0] & 0x7F])),
        false => image.poke(id, &[0xE5]),
    }
}

fn found(image: &Image<impl Driver>) -> Vec<Vec<u8>> {
    image
        .reader()
        .tree()
        .into_iter()
        .filter(|(path, _)| path.ends_with(".CHK"))
        .filter_map(|(_, bytes)| bytes)
        .collect()
}

fn a_chain_with_no_owner_becomes_a_file(image: &Image<impl Driver>) {
    let [chained, _] = image.chained(["/A", "/B"], 3);
    let whole = image.change(|fs| fs.put("/FOUND.000", b"taken").and_then(|_| fs.put("/C", &noise(9, 2048)))).id;
    [chained, whole].into_iter().for_each(|id| orphan(image, id));
    let report = image.repaired_despite_cuts();
    let paths = report.findings.iter().map(|finding| finding.path.as_deref().unwrap());
    assert!(paths.eq(["/FOUND.001/FILE0000.CHK", "/FOUND.001/FILE0001.CHK"]));
    let found = found(image);
    assert!(found.contains(&noise(0, 1536)) && found.contains(&noise(9, 2048)));
}

fn lost_chains_that_loop_or_join_are_kept_once(image: &Image<impl Driver>) {
    let ids = image.chained(["/A", "/B", "/C"], 3);
    let [a, b, c] = ids.map(|id| image.clusters_of(id));
    ids.into_iter().for_each(|id| orphan(image, id));
    image.link(a[2], a[0]);
    image.link(c[2], b[1]);
    image.repaired();
    let (mut found, mut expected) = (found(image), [0, 1, 2].map(|seed| noise(seed, 1536)));
    found.sort();
    expected.sort();
    assert!(found == expected);
}

fn a_broken_or_looping_chain_keeps_what_can_be_read(image: &Image<impl Driver>) {
    let [a, b, c] = image.chained(["/A", "/B", "/C"], 4).map(|id| image.clusters_of(id));
    for (cluster, next) in [(a[1], 1), (b[2], b[0]), (c[0], END)] {
        image.link_in_all_copies(cluster, next);
    }
    image.repaired_despite_cuts();
    let sizes = ["/A", "/B", "/C"].map(|path| image.reader().resolve(path).unwrap().size);
    assert_eq!((sizes, found(image).concat().len()), ([1024, 1536, 512], 3072));
}

fn a_chain_longer_than_its_file_gives_its_tail_to_a_new_file(image: &Image<impl Driver>) {
    let [a, b] = image.chained(["/A", "/B"], 3);
    image.set_size(a, 513);
    image.set_size(b, 0);
    assert_eq!(kinds(&image.repaired_despite_cuts()), ["lost-chain", "size"]);
    let found = found(image);
    assert!(found.contains(&noise(0, 1536)[1024..].into()) && found.contains(&noise(1, 1536)));
}

fn an_absurd_size_is_cut_to_the_chain(image: &Image<impl Driver>) {
    let [a, _] = image.chained(["/A", "/B"], 3);
    image.set_size(a, u64::MAX);
    assert_eq!(kinds(&image.repaired_despite_cuts()), ["damaged-entry"]);
    assert!(image.reader().get("/A").unwrap() == noise(0, 1536));
}

fn a_cluster_that_is_marked_bad_is_copied_and_stays_marked(image: &Image<impl Driver>) {
    let [a, _] = image.chained(["/A", "/B"], 3);
    let last = image.clusters_of(a)[2];
    image.link_in_all_copies(last, BAD);
    assert_eq!(kinds(&image.repaired_despite_cuts()), ["bad-cluster"]);
    assert!(!image.clusters_of(a).contains(&last));
    assert_eq!(image.peek(image.geometry().unwrap().table + 4 * last, 3), [0xF7, 0xFF, 0xFF]);
}

fn entries_behind_an_end_mark_come_back(image: &Image<impl Driver>) {
    let first = image.change(|fs| {
        fs.make("/D", EntryKind::Directory)?;
        let first = fs.make("/D/EMPTY", EntryKind::File)?;
        fs.make("/D/SUB", EntryKind::Directory)?;
        fs.put("/D/SUB/A long name", b"hidden").map(|_| first)
    });
    image.poke(first, &[0]);
    assert_eq!(readable(&image.driver).len(), 1);
    image.repaired_despite_cuts();
    assert_eq!(image.reader().get("/D/SUB/A long name").unwrap(), b"hidden");
}

fn fill(image: &Image<impl Driver>) {
    image.change(|fs| {
        let file = fs.make("/FILLER", EntryKind::File)?;
        let free = fs.free_space()?;
        fs.set_size(file, free)
    });
}

fn a_cross_link_with_no_room_for_a_copy_is_named_and_left(image: &Image<impl Driver>) {
    let [a, b] = image.chained(["/A", "/B"], 4).map(|id| image.clusters_of(id));
    fill(image);
    image.link_in_all_copies(b[1], a[2]);
    let before = image.bytes();
    let report = repair(&image.driver, false).unwrap();
    assert_eq!((faults(&report), report.writable), (vec!["cross-link /B".into()], false));
    assert!(image.bytes() == before && image.open(true).is_err());
}

fn a_full_volume_keeps_a_lost_chain_in_its_root(image: &Image<impl Driver>) {
    let [a, _] = image.chained(["/A", "/B"], 4);
    fill(image);
    orphan(image, a);
    image.repaired();
    assert!(image.reader().get("/FILE0000.CHK").unwrap() == noise(0, 2048));
}

fn a_volume_larger_than_its_disk_is_named_and_not_written<V: Driver>(image: &Image<V>) {
    image.set_dirty();
    let bytes = image.bytes()[..image.bytes().len() / 2].to_vec();
    let disk = usbstack_testkit::TestDisk::memory(bytes.clone(), 512);
    let report = repair(&V::over(disk.clone()), false).unwrap();
    assert_eq!((faults(&report), report.writable), (vec!["too-short".into()], false));
    assert!(*disk.medium().get_ref() == bytes);
}
