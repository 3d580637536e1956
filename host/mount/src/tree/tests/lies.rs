//! Volumes that lie or fail.

use std::time::{Duration, Instant};

use usbstack_storage::{Attributes, Entry, ErrorKind, Listing, Times};

use super::*;

fn entry(id: u64, name: &str, kind: EntryKind) -> Entry {
    Entry { id, name: name.into(), kind, size: 0, attributes: Attributes::empty(), times: Times::default() }
}

fn showing(pages: impl Fn(u64, u64) -> (Vec<Entry>, Option<u64>) + 'static) -> Mounted {
    let mounted = Mounted::new();
    mounted.rig.borrow_mut().pages = Some(Box::new(move |folder, cursor| {
        let (entries, next) = pages(folder, cursor);
        Listing { entries, skipped: Vec::new(), next }
    }));
    mounted
}

/// Lists as the kernel does, so that it holds on to each entry.
fn enter(mounted: &mut Mounted, folder: Ino) -> Vec<Ino> {
    let (handle, mut found) = (mounted.open_folder(folder).unwrap(), Vec::new());
    let take = |_: &std::ffi::OsStr, entry: &fuser::FileAttr, _| {
        found.push(entry.ino.0);
        false
    };
    mounted.list(handle, 2, true, take).unwrap();
    mounted.release_folder(handle);
    found
}

#[test]
fn names_that_could_mislead_are_left_out_and_reported() {
    let longest = "写".repeat(255);
    let names = ["", ".", "..", "a/b", "a\0b", "a\nb", "\u{9b}2J", "twice", "twice", &"x".repeat(256), &longest];
    let entries: Vec<_> = (100..).zip(names).map(|(id, name)| entry(id, name, EntryKind::File)).collect();
    let mut mounted = showing(move |_, _| (entries.clone(), None));
    assert_eq!(mounted.names(ROOT).unwrap(), ["twice", &longest]);
    assert_eq!(mounted.problems.try_iter().count(), 9);
    mounted.names(ROOT).unwrap();
    assert_eq!(mounted.told(), "");
}

#[test]
fn a_size_beyond_the_format_is_left_out() {
    let mut mounted = showing(|_, _| (vec![Entry { size: u64::MAX, ..entry(100, "huge", EntryKind::File) }], None));
    assert_eq!(mounted.names(ROOT), Ok(vec![]));
    assert!(mounted.told().contains("larger than a file can be"));
}

#[test]
fn a_folder_inside_itself_is_left_out() {
    let mut mounted = showing(|_, _| (vec![entry(100, "again", EntryKind::Directory)], None));
    let [folder] = enter(&mut mounted, ROOT)[..] else { panic!("the first is sound") };
    assert_eq!(mounted.names(folder), Ok(vec![]));
    assert!(mounted.told().contains("inside itself"));
}

#[test]
fn endless_nesting_ends() {
    let mut mounted = showing(|folder, _| (vec![entry(folder.wrapping_add(1), "d", EntryKind::Directory)], None));
    let depth = std::iter::successors(Some(ROOT), |folder| enter(&mut mounted, *folder).pop()).count();
    assert_eq!(depth, 2049);
}

#[test]
fn a_listing_that_never_ends_is_an_error() {
    for step in [0, 1] {
        let mut mounted = showing(move |_, cursor| (Vec::new(), Some(cursor + step)));
        let handle = mounted.open_folder(ROOT).unwrap();
        assert_eq!(mounted.page(handle, 2, 10), Err(Errno::EIO));
        assert_eq!(mounted.told(), "a folder's listing does not end");
    }
}

#[test]
fn a_read_of_the_wrong_length_is_an_error_and_never_a_short_file() {
    let mut mounted = Mounted::new();
    let file = mounted.put(ROOT, "file", &noise(1, 10_000));
    for length in [0, 1, 8193] {
        mounted.rig.borrow_mut().read_length = Some(length);
        assert_eq!(mounted.bytes(file, 0, 8192), Err(Errno::EIO), "{length}");
    }
}

#[test]
fn after_an_unplug_everything_is_an_io_error() {
    let mut mounted = Mounted::new();
    let file = mounted.put(ROOT, "file", b"data");
    mounted.rig.borrow_mut().failure = Some(ErrorKind::Disconnected);
    assert_eq!(mounted.bytes(file, 0, 4), Err(Errno::EIO));
    mounted.rig.borrow_mut().failure = None;
    assert_eq!(mounted.ino(ROOT, "file"), Err(Errno::EIO));
    assert_eq!(mounted.names(ROOT), Err(Errno::EIO));
    assert_eq!(mounted.write(file, 0, b"x"), Err(Errno::EIO));
    assert_eq!(mounted.fsync(file), Err(Errno::EIO));
    assert!(!mounted.finish());
    assert!(mounted.told().starts_with("file: rigged to fail\nfile: may not have reached the stick\n"));
}

#[test]
fn a_gathered_write_that_fails_is_reported_by_close_fsync_and_the_unmount() {
    let mut mounted = Mounted::new();
    let file = mounted.start(ROOT, "file", b"accepted");
    mounted.rig.borrow_mut().failure = Some(ErrorKind::Device);
    mounted.folder(ROOT, "something else");
    mounted.rig.borrow_mut().failure = None;
    assert_eq!([mounted.store(file), mounted.fsync(file), mounted.write(file, 8, b"x")], [Err(Errno::EIO); 3]);
    assert_eq!(mounted.attributes(file).unwrap().size, 0);
    assert!(!mounted.finish());
}

#[test]
fn a_full_gathering_goes_after_its_answer_and_its_failure_is_told_to_the_next_call() {
    let (mut mounted, half) = (Mounted::new(), vec![1; 1 << 19]);
    let file = mounted.start(ROOT, "file", &half);
    mounted.write_if_ready();
    mounted.write(file, 1 << 19, &half).unwrap();
    assert_eq!(mounted.rig.borrow().writes, 0);
    mounted.rig.borrow_mut().failure = Some(ErrorKind::Device);
    mounted.write_if_ready();
    mounted.rig.borrow_mut().failure = None;
    assert_eq!([mounted.write(file, 1 << 20, b"x"), mounted.store(file), mounted.fsync(file)], [Err(Errno::EIO); 3]);
    assert!(!mounted.finish());
}

#[test]
fn an_open_file_keeps_its_name_if_replacing_it_fails() {
    let mut mounted = Mounted::new();
    mounted.start(ROOT, "old", b"old");
    mounted.put(ROOT, "new", b"new");
    mounted.rig.borrow_mut().refused_name = Some("old");
    assert_eq!(mounted.mv("new", "old"), Err(Errno::ENOSPC));
    let mut mounted = mounted.remount();
    assert_eq!(mounted.names(ROOT).unwrap(), ["new", "old"]);
    assert_eq!(mounted.contents("old"), b"old");
}

#[test]
fn fsync_fails_if_a_flush_failed_while_no_program_was_waiting() {
    let mut mounted = Mounted::new();
    let file = mounted.put(ROOT, "file", b"data");
    mounted.rig.borrow_mut().failure = Some(ErrorKind::Device);
    mounted.flush_if_due(Instant::now() + Duration::from_secs(1));
    mounted.rig.borrow_mut().failure = None;
    assert_eq!(mounted.fsync(file), Err(Errno::EIO));
}

#[test]
fn a_bad_sector_fails_only_the_read_that_covers_it() {
    let (mut mounted, content) = (Mounted::new(), noise(1, 1 << 20));
    let ino = mounted.put(ROOT, "file", &content);
    mounted.rig.borrow_mut().bad_byte = Some(244 * 4096 + 512);
    for (page, expected) in (0..).zip(content.chunks(4096)) {
        let expected = if page == 244 { Err(Errno::EIO) } else { Ok(expected.to_vec()) };
        assert!(mounted.bytes(ino, page * 4096, 4096) == expected, "page {page}");
    }
}
