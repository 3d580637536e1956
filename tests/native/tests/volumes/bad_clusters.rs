//! Bad sectors that a writer meets, on an emulated stick.

use usbstack_native_tests::volumes::{Files, Tree, Workload};
use usbstack_storage::{EntryKind, ErrorKind, FileSystem, Form, Payload, Times, Volume};
use usbstack_testkit::noise;

use crate::image::{Image, MIB, exfat, fat, refused};
use crate::raw::number;
use crate::stick::{plug, spoil};

on_both_with_4k_clusters!(
    a_read_error_after_a_write_costs_only_the_file_that_was_read,
    a_bad_free_sector_is_marked_and_every_file_is_whole,
    a_large_write_goes_around_a_bad_region,
    an_overwritten_file_moves_off_a_sector_that_went_bad,
    a_partial_write_to_a_bad_sector_fails_alone,
    a_cluster_that_cannot_be_copied_is_reported_once_and_costs_only_its_file,
    a_file_with_a_lost_part_replaces_nothing_and_is_reported_by_its_last_name,
    a_folder_moves_off_a_sector_that_went_bad_and_its_ids_last,
    a_folder_grows_past_a_bad_sector_in_its_unused_part,
    a_bad_sector_in_the_roots_first_cluster_refuses_only_new_names_there,
    a_write_that_fails_for_a_while_marks_nothing_bad,
    writes_and_flushes_cost_no_read_back,
);

fn root<V: Volume>(image: &Image<V>) -> u64 {
    image.geometry().map(|geometry| geometry.offset(geometry.root)).unwrap()
}

/// Checks the volume, through the stick and with fsck.
#[track_caller]
fn holds<V: Volume>(image: &Image<V>, fs: &mut impl FileSystem, tree: &Tree) {
    fs.flush().unwrap();
    assert!(fs.tree() == *tree && image.reader().tree() == *tree);
    assert!(!image.reader().info().dirty);
    image.fsck();
}

fn files<const N: usize>(files: [(&str, &[u8]); N]) -> Tree {
    files.map(|(path, content)| (path.into(), Some(content.into()))).into()
}

fn a_read_error_after_a_write_costs_only_the_file_that_was_read<V: Volume>(image: &Image<V>) {
    let (old, new) = (noise(1, 9000), noise(2, 9000));
    image.change(|fs| fs.put("/old", &old));
    let (_rig, mut fs) = plug(image, &[image.find(&old) + 600]);
    fs.put("/before", &new).unwrap();
    assert!(refused(fs.get("/old"), ErrorKind::Device).starts_with("cannot read"));
    fs.put("/after", &new).and_then(|_| fs.flush()).unwrap();
    assert!(image.reader().tree() == files([("/old", &old), ("/before", &new), ("/after", &new)]));
    image.fsck();
}

fn copy_in(fs: &mut impl FileSystem) -> Tree {
    let mut tree = Tree::new();
    for (seed, folder) in (0..).zip(["/a", "/a/b"]) {
        fs.make(folder, EntryKind::Directory).unwrap();
        tree.insert(folder.into(), None);
        for size in [100, 4096, 9000] {
            let (path, content) = (format!("{folder}/{size}"), noise(seed + size as u64, size));
            fs.put(&path, &content).unwrap();
            tree.insert(path, Some(content));
        }
    }
    tree
}

fn a_bad_free_sector_is_marked_and_every_file_is_whole<V: Volume>(image: &Image<V>) {
    let restore = image.snapshot(0..root(image) + 20 * 4096);
    let mut marked = 0;
    // The first or the last sector of each cluster that the copy takes, be it a file's or a folder's.
    for bad in (1..=12).flat_map(|cluster| [0, 3584].map(|sector| root(image) + cluster * 4096 + sector)) {
        restore();
        let (_rig, mut fs) = plug(image, &[bad]);
        let tree = copy_in(&mut fs);
        holds(image, &mut fs, &tree);
        marked += usize::from(image.is_marked_bad(bad));
    }
    assert_eq!(marked, 24 - 1, "gathering writes the slack after each file but the last");
}

fn a_large_write_goes_around_a_bad_region<V: Volume>(image: &Image<V>) {
    let (content, free) = (noise(1, 2 << 20), image.reader().free_space().unwrap());
    // Three clusters in the file's way, and the two that would stand in for them first.
    let bad = [100, 101, 512, 513, 514].map(|cluster| root(image) + cluster * 4096 + 1024);
    let (rig, mut fs) = plug(image, &bad);
    let id = fs.put("/file", &content).unwrap().id;
    holds(image, &mut fs, &files([("/file", &content)]));
    assert!(bad.iter().all(|&offset| image.is_marked_bad(offset)));
    fs.remove(id).and_then(|()| fs.flush()).unwrap();
    assert_eq!(image.reader().free_space(), Ok(free - 5 * 4096));
    drop((fs, rig));

    let (rig, mut fs) = plug(image, &bad);
    fs.put("/again", &content).unwrap();
    assert!(rig.counts().flushes <= 1, "a second copy meets no bad sector");
    holds(image, &mut fs, &files([("/again", &content)]));
}

fn an_overwritten_file_moves_off_a_sector_that_went_bad<V: Volume>(image: &Image<V>) {
    let mut content = noise(1, 12_000);
    let id = image.change(|fs| fs.put("/file", &content)).id;
    let (start, offsets) = (image.find(&content), [512, 5120, 11_264]);
    let (_rig, mut fs) = plug(image, &offsets.map(|offset| start + offset));
    for offset in offsets {
        fs.write(id, offset, &Payload::copy_of(&[7; 512])).unwrap();
        content[offset as usize..][..512].fill(7);
        assert!(fs.content(id).is_ok_and(|read| read == content) == (offset == 11_264));
    }
    holds(image, &mut fs, &files([("/file", &content)]));
}

fn a_partial_write_to_a_bad_sector_fails_alone<V: Volume>(image: &Image<V>) {
    let content = noise(1, 700);
    let id = image.change(|fs| fs.put("/file", &content)).id;
    let (_rig, mut fs) = plug(image, &[image.find(&content) + 512]);
    fs.put("/before", b"x").unwrap();
    refused(fs.write(id, 700, &Payload::Zeros(9000)), ErrorKind::Device);
    // The zeros of a longer size are written only at the flush.
    fs.set_size(id, 9000).unwrap();
    assert!(refused(fs.flush(), ErrorKind::Device).starts_with("all is saved but part of \"file\""));
    fs.put("/after", b"y").and_then(|_| fs.flush()).unwrap();
    assert!(image.reader().tree() == files([("/file", &content), ("/before", b"x"), ("/after", b"y")]));
    image.fsck();
}

fn a_cluster_that_cannot_be_copied_is_reported_once_and_costs_only_its_file<V: Volume>(image: &Image<V>) {
    let content = noise(1, 4096);
    let id = image.change(|fs| fs.put("/file", &content)).id;
    let (_rig, mut fs) = plug(image, &[image.find(&content), image.find(&content) + 2048]);
    fs.write(id, 0, &Payload::Zeros(512)).and_then(|()| fs.put("/other", b"x")).unwrap();
    assert!(refused(fs.flush(), ErrorKind::Device).starts_with("all is saved but part of \"file\""));
    assert_eq!(image.reader().get("/other").unwrap(), b"x");
    image.fsck();
    fs.remove(id).unwrap();
    holds(image, &mut fs, &files([("/other", b"x")]));
}

fn a_file_with_a_lost_part_replaces_nothing_and_is_reported_by_its_last_name<V: Volume>(image: &Image<V>) {
    let new = noise(7, 8192);
    image.change(|fs| {
        fs.put("/a", b"old")?;
        fs.put("/last clusters", &new)?;
        let (filler, free) = (fs.make("/filler", EntryKind::File)?, fs.free_space()?);
        fs.set_size(filler, free)
    });
    let last = image.find(&new);
    image.change(|fs| fs.lookup(fs.info().root, "last clusters").and_then(|file| fs.remove(file.id)));
    let (_rig, mut fs) = plug(image, &[last, last + 4096]);
    let (root, part) = (fs.info().root, fs.put("/part", &new).unwrap());
    let refusal = fs.rename(part.id, root, "a", true).unwrap_err();
    assert!(refusal.kind == ErrorKind::Device && refusal.to_string().contains("the old one stays"), "{refusal}");
    let renamed = fs.rename(part.id, root, "b", true).unwrap();
    let loss = fs.flush().unwrap_err().to_string();
    assert!(loss.contains("part of \"b\""), "{loss}");
    fs.remove(renamed.id).and_then(|()| fs.flush()).unwrap();
    let old = fs.lookup(root, "a").unwrap();
    assert_eq!(*fs.read_data(old.id, 0, 100, Form::Bytes, &[]).unwrap(), *b"old");
    image.fsck();
}

fn a_folder_moves_off_a_sector_that_went_bad_and_its_ids_last<V: Volume>(image: &Image<V>) {
    let folder = image.change(|fs| {
        let folder = fs.make("/DIR", EntryKind::Directory)?;
        fs.make("/DIR/INNER", EntryKind::Directory)?;
        (0..80).try_for_each(|index| fs.put(&format!("/DIR/a longer name {index}"), b"x").map(drop)).map(|()| folder)
    });
    let geometry = image.geometry().unwrap();
    let (rig, mut fs) = plug(image, &[]);
    let (entries, mut tree) = (fs.entries().0, fs.tree());
    // Each of the folder's clusters in turn, and then the first one's replacement.
    for index in [1, 41, 79, 2] {
        let path = format!("/DIR/a longer name {index}");
        let on_disk = image.reader().resolve(&path).unwrap().id & !1;
        spoil(&rig, &[on_disk, on_disk + 64]);
        let id = fs.resolve(&path).unwrap().id;
        fs.write(id, 1, &Payload::copy_of(b"y")).unwrap();
        tree.insert(path, Some(b"xy".into()));
        holds(image, &mut fs, &tree);
        assert!(entries.iter().all(|(_, entry)| fs.stat(entry.id).unwrap().name == entry.name));
        assert!(fs.entries().0.iter().map(|(_, entry)| entry.id).eq(entries.iter().map(|(_, entry)| entry.id)));
    }
    assert!(image.is_marked_bad(root(image) + geometry.cluster) && !image.is_marked_bad(folder));
    fs.put("/DIR/new", b"z").unwrap();
    tree.insert("/DIR/new".into(), Some(b"z".into()));
    holds(image, &mut fs, &tree);
}

fn a_folder_grows_past_a_bad_sector_in_its_unused_part<V: Volume>(image: &Image<V>) {
    let folder = image.change(|fs| fs.make("/DIR", EntryKind::Directory));
    let bad = image.geometry().unwrap().offset(image.first_cluster(folder)) + 1024;
    let (_rig, mut fs) = plug(image, &[bad]);
    let mut tree = fs.tree();
    for path in (0..60).map(|index| format!("/DIR/a longer name {index}")) {
        fs.put(&path, b"x").unwrap();
        tree.insert(path, Some(b"x".into()));
    }
    holds(image, &mut fs, &tree);
    assert!(image.is_marked_bad(bad));
}

fn a_bad_sector_in_the_roots_first_cluster_refuses_only_new_names_there<V: Volume>(image: &Image<V>) {
    let (_rig, mut fs) = plug(image, &[root(image) + 1024]);
    fs.make("/DIR", EntryKind::Directory).unwrap();
    let mut tree = fs.tree();
    let filled = (0..40)
        .map(|index| format!("/{index}"))
        .try_for_each(|path| fs.make(&path, EntryKind::File).map(|_| _ = tree.insert(path, Some(Vec::new()))));
    assert!(refused(filled, ErrorKind::Device).starts_with("cannot add to the folder") && tree.len() > 5);
    fs.put("/DIR/file", b"x").unwrap();
    tree.insert("/DIR/file".into(), Some(b"x".into()));
    holds(image, &mut fs, &tree);
}

fn a_write_that_fails_for_a_while_marks_nothing_bad<V: Volume>(image: &Image<V>) {
    let (content, bad) = (noise(1, 9000), root(image) + 4096);
    let (rig, mut fs) = plug(image, &[]);
    let id = fs.make("/file", EntryKind::File).unwrap();
    // Longer than the transport goes on trying.
    rig.fault(&format!("bad-sector={}@1-{}", bad / 512, rig.counts().commands + 12));
    fs.write(id, 0, &Payload::copy_of(&content)).unwrap();
    holds(image, &mut fs, &files([("/file", &content)]));
    assert!(image.find(&content) == bad && !image.is_marked_bad(bad) && rig.counts().writes > 8);
}

fn writes_and_flushes_cost_no_read_back<V: Volume>(image: &Image<V>) {
    let (rig, mut fs) = plug(image, &[]);
    fs.put("/first", b"x").and_then(|_| fs.flush()).unwrap();
    let before = rig.counts();
    (0..20).for_each(|index| _ = fs.put(&format!("/{index}"), &[1; 700]).unwrap());
    let written = rig.counts();
    assert!(written.commands - before.commands <= 20 + 2, "one for each file, and two for the dirty flag");
    fs.flush().unwrap();
    assert!(rig.counts().commands - written.commands <= 11 && rig.counts().reads == before.reads);
}

#[test]
fn a_bad_sector_in_fats_second_table_or_free_count_costs_nothing() {
    let image = fat(36 * MIB, &["-F32", "-s1"]);
    let second_table = image.geometry().unwrap().table + number(&image.peek(36, 4), 0..4) * 512;
    let (_rig, mut fs) = plug(&image, &[512, second_table]);
    let tree = copy_in(&mut fs);
    fs.flush().unwrap();
    assert!(image.reader().tree() == tree && !image.reader().info().dirty);
}

#[test]
fn a_table_sector_that_goes_bad_stops_writing_before_any_entry_needs_it() {
    let image = fat(36 * MIB, &["-F32", "-s1"]);
    let (rig, mut fs) = plug(&image, &[]);
    fs.put("/flushed", b"x").and_then(|_| fs.flush()).unwrap();
    spoil(&rig, &[image.geometry().unwrap().table]);
    fs.put("/lost", &noise(1, 2000)).unwrap();
    assert!(refused(fs.flush(), ErrorKind::Device).starts_with("cannot write block"));
    assert!(refused(fs.put("/later", b"x"), ErrorKind::Device).contains("earlier failure"));
    assert!(image.reader().tree() == files([("/flushed", b"x")]) && image.reader().info().dirty);
}

#[test]
fn a_full_volume_loses_only_the_file_that_has_nowhere_to_go() {
    let image = fat(MIB, &["-s1"]);
    let (_rig, mut fs) = plug(&image, &[MIB / 2]);
    fs.put("/small", b"x").unwrap();
    let free = fs.free_space().unwrap();
    let large = fs.create(fs.info().root, "large", EntryKind::File, Times::default()).unwrap().id;
    fs.write(large, 0, &Payload::Zeros(free as u32)).unwrap();
    assert!(refused(fs.flush(), ErrorKind::NoSpace).starts_with("all is saved but part of \"large\""));
    assert_eq!(image.reader().get("/small").unwrap(), b"x");
    image.fsck();
}

#[test]
fn random_work_among_many_bad_sectors_agrees_with_the_model() {
    fn check<V: Volume>(image: &Image<V>, first_free: u64) {
        let mut random = fastrand::Rng::with_seed(first_free);
        let bad: Vec<_> = (0..40).map(|_| first_free + random.u64(..200_000)).collect();
        let (rig, mut fs) = plug(image, &bad);
        let mut workload = Workload::new(1 << 20, 9000);
        workload.run(&mut fs, 300);
        holds(image, &mut fs, workload.tree());
        assert!(rig.counts().writes > 300);
    }
    for cluster in ["512", "2K"] {
        let image = exfat(4 * MIB, &["-c", cluster, "-b", "4K"]);
        check(&image, root(&image) + 2048);
    }
    check(&fat(2 * MIB, &["-F12", "-s2"]), 64 << 10);
    check(&fat(4 * MIB, &["-F16", "-s1"]), 96 << 10);
}
