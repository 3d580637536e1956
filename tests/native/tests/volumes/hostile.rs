//! Volumes made to mislead. What is readable stays readable, and writing is refused.

use usbstack_native_tests::volumes::Files;
use usbstack_storage::{EntryId, EntryKind, ErrorKind, FileSystem, Form, Payload, Volume};
use usbstack_testkit::noise;

use crate::image::{Image, MIB, exfat, refused};

on_both!(
    a_looped_file_is_read_up_to_the_repeat,
    a_broken_chain_is_read_up_to_the_break,
    a_looped_folder_lists_each_entry_once,
    a_folder_inside_itself_shows_the_same_id_twice,
    cross_linked_files_can_be_read_but_not_written,
    a_size_beyond_the_volume_is_skipped,
    a_cluster_beyond_the_volume_is_an_error,
    a_file_in_free_space_stops_writing,
    ids_that_were_never_given_are_errors,
);

/// `/bad` has a chain of eight clusters, and `/good` lies between them.
fn two_files<V: Volume>(image: &Image<V>) -> (EntryId, Vec<u64>) {
    let bad = image.change(|fs| {
        let files = [fs.make("/bad", EntryKind::File)?, fs.make("/good", EntryKind::File)?];
        for (offset, part) in (0..).step_by(512).zip(noise(1, 4096).chunks(512)) {
            files.iter().try_for_each(|&file| fs.write(file, offset, &Payload::copy_of(part)))?;
        }
        Ok(files[0])
    });
    (bad, image.chain(&image.geometry().unwrap(), image.first_cluster(bad)).collect())
}

#[track_caller]
fn only_reading_works<V: Volume>(image: &Image<V>, cause: &str) {
    assert_eq!(image.reader().get("/good").unwrap(), noise(1, 4096));
    let message = refused(image.open(true), ErrorKind::Damaged);
    assert!(message.contains(cause) && message.contains("it needs repair"), "{message}");
}

fn readable_up_to<V: Volume>(image: &Image<V>, file: EntryId, end: u64, cause: &str) {
    let mut fs = image.reader();
    assert_eq!(
        *fs.read_data(file, end - 512, 4096, Form::Lines, &[]).unwrap(),
        noise(1, 4096)[end as usize - 512..][..512]
    );
    assert!(refused(fs.read(file, end, 512, Form::Lines, &[]), ErrorKind::Damaged).contains(cause));
    only_reading_works(image, cause);
}

fn a_looped_file_is_read_up_to_the_repeat<V: Volume>(image: &Image<V>) {
    let (bad, chain) = two_files(image);
    for from in (0..7).rev() {
        for to in 0..=from {
            image.link(chain[from], chain[to]);
            readable_up_to(image, bad, 512 * (from as u64 + 1), "loops");
        }
    }
}

fn a_broken_chain_is_read_up_to_the_break<V: Volume>(image: &Image<V>) {
    let (bad, chain) = two_files(image);
    for (next, cause) in [(0, "breaks"), (1, "breaks"), (0x0FFF_FFF0, "breaks"), (0xFFFF_FFFF, "end before")] {
        image.link(chain[2], next);
        readable_up_to(image, bad, 1536, cause);
    }
}

fn a_looped_folder_lists_each_entry_once<V: Volume>(image: &Image<V>) {
    two_files(image);
    image.change(|fs| (0..60).try_for_each(|index| fs.put(&format!("/{index}"), b"x").map(drop)));
    let geometry = image.geometry().unwrap();
    let chain: Vec<_> = image.chain(&geometry, geometry.root).collect();
    image.link(chain[2], chain[1]);
    let mut fs = image.reader();
    let listing = fs.list_all(fs.info().root).unwrap();
    let names: std::collections::BTreeSet<_> = listing.entries.iter().map(|entry| &entry.name).collect();
    assert!(names.len() == listing.entries.len() && names.len() > 10, "{names:?}");
    assert!(listing.skipped[0].message.contains("loops"));
    // A name that may be in the lost part is not said to be absent.
    refused(fs.resolve("/59"), ErrorKind::Damaged);
    only_reading_works(image, "loops");
}

fn a_folder_inside_itself_shows_the_same_id_twice<V: Volume>(image: &Image<V>) {
    two_files(image);
    let [outer, inner] = ["/a", "/a/b"].map(|path| image.change(|fs| fs.make(path, EntryKind::Directory)));
    image.set_first_cluster(inner, image.first_cluster(outer));
    assert_eq!(image.reader().resolve("/a/b/b/b").unwrap().id, inner);
    only_reading_works(image, "two owners");
}

fn cross_linked_files_can_be_read_but_not_written<V: Volume>(image: &Image<V>) {
    let (bad, _) = two_files(image);
    image.set_first_cluster(bad, image.first_cluster(image.reader().resolve("/good").unwrap().id));
    assert_eq!(image.reader().get("/bad").unwrap(), noise(1, 4096));
    only_reading_works(image, "two owners");
}

fn a_size_beyond_the_volume_is_skipped<V: Volume>(image: &Image<V>) {
    let (bad, _) = two_files(image);
    for size in [40 * MIB, u64::MAX] {
        image.set_size(bad, size);
        let mut fs = image.reader();
        let listing = fs.list_all(fs.info().root).unwrap();
        assert!(listing.entries.len() == 1 && listing.skipped[0].message.contains("\"bad\" claims"));
        only_reading_works(image, "claims");
    }
}

fn a_cluster_beyond_the_volume_is_an_error<V: Volume>(image: &Image<V>) {
    let (bad, _) = two_files(image);
    for cluster in [0, 1, 0x10_0000, 0xFFFF_FFFF] {
        image.set_first_cluster(bad, cluster);
        refused(image.reader().get("/bad"), ErrorKind::Damaged);
        only_reading_works(image, "no cluster");
    }
}

fn a_file_in_free_space_stops_writing<V: Volume>(image: &Image<V>) {
    let (bad, _) = two_files(image);
    image.set_size(bad, 10);
    image.set_first_cluster(bad, 5000);
    only_reading_works(image, "marked free");
}

fn ids_that_were_never_given_are_errors<V: Volume>(image: &Image<V>) {
    let mut fs = image.writer();
    for id in [0x3, 0x21, 30 * MIB, 30 * MIB + 1, 1 << 40, u64::MAX] {
        refused(fs.stat(id), ErrorKind::NotFound);
        refused(fs.remove(id), ErrorKind::NotFound);
    }
    assert!(fs.list_folder(fs.info().root, u64::MAX).unwrap().entries.is_empty());
}

#[test]
fn odd_names_are_listed_as_stored() {
    let image = exfat(8 * MIB, &[]);
    let id = image.change(|fs| fs.put("/ab", b"content")).id;
    for (units, name) in [([46, 46], ".."), ([47, 92], "/\\"), ([0, 27], "\0\x1b"), ([0xD800, 97], "\u{fffd}a")] {
        image.edit_set(id, |set| set[66..70].copy_from_slice(&units.map(u16::to_le_bytes).concat()));
        assert_eq!(image.reader().tree(), [(format!("/{name}"), Some(b"content".into()))].into());
    }
}

#[test]
fn a_cut_off_image_gives_the_files_that_it_still_has() {
    let image = exfat(8 * MIB, &[]);
    image.change(|fs| fs.put("/good", &noise(1, 4096)).and(fs.put("/long", &noise(2, 3 << 20))));
    let short = Image::new(4 * MIB, 512, &["true"], usbstack_exfat::Exfat, "fsck.exfat");
    short.poke(0, &image.peek(0, 4 << 20));
    assert!(refused(short.reader().get("/long"), ErrorKind::Damaged).contains("past the end of the disk"));
    assert_eq!(short.reader().get("/good").unwrap(), noise(1, 4096));
    // No repair can help, even if the volume is dirty too.
    for flags in [2, 0] {
        short.poke(106, &[flags]);
        let message = refused(short.open(true), ErrorKind::Damaged);
        assert!(message.starts_with("the disk or image is too short") && !message.contains("repair"), "{message}");
    }
    short.set_size(short.reader().resolve("/long").unwrap().id, 5 * MIB);
    assert_eq!(short.reader().entries().1, 1, "a file larger than the disk is skipped");
}
