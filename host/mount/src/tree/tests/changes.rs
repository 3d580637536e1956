//! What programs do, on a volume that behaves.

use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant, UNIX_EPOCH};

use super::*;
use crate::tree::Change;

#[test]
fn an_open_file_follows_a_rename_though_its_old_id_is_given_to_another() {
    let mut mounted = Mounted::new();
    let (file, folder) = (mounted.start(ROOT, "a", b"one"), mounted.folder(ROOT, "folder"));
    mounted.rename((ROOT, name("a")), (folder, name("b")), true).unwrap();
    assert_ne!(mounted.put(ROOT, "a", b"other"), file);
    mounted.write(file, 3, b" two").unwrap();
    assert_eq!(mounted.ino(folder, "b"), Ok(file));
    assert_eq!(mounted.bytes(file, 0, 100).unwrap(), b"one two");
    assert_eq!(mounted.contents("a"), b"other");
}

#[test]
fn a_file_that_is_unlinked_while_open_lasts_until_it_is_closed() {
    let mut mounted = Mounted::new();
    let (free, data) = (mounted.free_space(), noise(1, 100_000));
    let folder = mounted.folder(ROOT, "folder");
    let file = mounted.start(folder, "file", &data);
    mounted.remove(folder, name("file"), PID).unwrap();
    mounted.remove(ROOT, name("folder"), PID).unwrap();
    assert_eq!(mounted.names(ROOT), Ok(vec![]));
    assert_eq!(mounted.attributes(file).unwrap().nlink, 0);
    assert_eq!(mounted.bytes(file, 0, 200_000).unwrap(), data);
    mounted.release(file);
    assert_eq!(mounted.free_space(), free);
}

#[test]
fn a_file_that_is_replaced_while_open_is_gone_after_the_unmount() {
    let mut mounted = Mounted::new();
    let old = mounted.start(ROOT, "file", b"old");
    mounted.put(ROOT, "next", b"new");
    mounted.mv("next", "file").unwrap();
    assert_eq!(mounted.bytes(old, 0, 10).unwrap(), b"old");
    let mut mounted = mounted.remount();
    assert_eq!(mounted.names(ROOT).unwrap(), ["file"]);
    assert_eq!(mounted.contents("file"), b"new");
}

#[test]
fn another_case_finds_a_file_but_does_not_overwrite_it() {
    let mut mounted = Mounted::new();
    let file = mounted.put(ROOT, "Makefile", b"first");
    mounted.put(ROOT, "other", b"second");
    assert_eq!(mounted.ino(ROOT, "makefile"), Ok(file));
    assert_eq!([mounted.open(file, true), mounted.mv("other", "makefile")], [Err(Errno::EEXIST); 2]);
    assert!(mounted.told().contains("differs only in case"));
    assert_eq!(mounted.contents("Makefile"), b"first");
    assert_eq!(mounted.open(file, true), Ok(()));
}

#[test]
fn another_case_deletes_a_file_or_an_empty_folder() {
    let mut mounted = Mounted::new();
    let free = mounted.free_space();
    let folder = mounted.folder(ROOT, "Photos");
    mounted.put(folder, "One.jpg", b"one");
    assert_eq!(mounted.remove(ROOT, name("PHOTOS"), PID), Err(Errno::ENOTEMPTY));
    mounted.remove(folder, name("one.jpg"), PID).unwrap();
    assert_eq!(mounted.check_replacement(folder, name("one.jpg"), PID + 1), Ok(()));
    mounted.remove(ROOT, name("PHOTOS"), PID).unwrap();
    mounted.tend(Instant::now() + Duration::from_secs(1));
    assert_eq!((mounted.free_space(), mounted.is_in_use()), (free, false));
    assert_eq!(mounted.remount().names(ROOT), Ok(vec![]));
}

#[test]
fn a_file_comes_back_if_it_was_deleted_only_to_make_way_for_another_case() {
    let mut mounted = Mounted::new();
    mounted.put(ROOT, "Makefile", b"first");
    mounted.remove(ROOT, name("makefile"), PID).unwrap();
    assert_eq!(mounted.check_replacement(ROOT, name("makefile"), PID), Err(Errno::EEXIST));
    assert!(mounted.told().starts_with("kept Makefile: "));
    assert_eq!(mounted.remove(ROOT, name("makefile"), PID), Err(Errno::EEXIST));
    let mut mounted = mounted.remount();
    assert_eq!(mounted.names(ROOT).unwrap(), ["Makefile"]);
    assert_eq!(mounted.contents("Makefile"), b"first");
}

#[test]
fn what_cannot_be_done_has_its_own_error() {
    let mut mounted = Mounted::new();
    let folder = mounted.folder(ROOT, "folder");
    let file = mounted.start(folder, "file", b"");
    let mut create = |name: &[u8]| mounted.create(ROOT, OsStr::from_bytes(name), EntryKind::File, 0o644).err();
    assert_eq!([create(b"a:b"), create(b"a\tb"), create(b"\xff")], [Some(Errno::EINVAL); 3]);
    assert_eq!([create(&[b'x'; 256]), create(b"FOLDER")], [Some(Errno::ENAMETOOLONG), Some(Errno::EEXIST)]);
    assert_eq!(mounted.ino(ROOT, "a:b"), Err(Errno::ENOENT));
    assert_eq!(mounted.remove(ROOT, name("folder"), PID), Err(Errno::ENOTEMPTY));
    assert_eq!(mounted.rename((folder, name("file")), (ROOT, name("folder")), false), Err(Errno::EEXIST));
    assert_eq!(mounted.write(file, u32::MAX.into(), b"x"), Err(Errno::EFBIG));
    assert_eq!(mounted.allocate(file, IMAGE_SIZE), Err(Errno::ENOSPC));
    assert_eq!(mounted.remount().remove(ROOT, name("folder"), PID), Err(Errno::EROFS));
}

#[test]
fn a_full_stick_fails_the_write_that_does_not_fit_and_keeps_all_before_it() {
    let mut mounted = Mounted::new();
    let (file, block) = (mounted.start(ROOT, "file", b""), noise(1, 100_000));
    let mut size = 0;
    let refusal = loop {
        match mounted.write(file, size, &block) {
            Ok(()) => size += 100_000,
            Err(errno) => break errno,
        }
    };
    assert_eq!((refusal, mounted.store(file)), (Errno::ENOSPC, Ok(())));
    let mut mounted = mounted.remount();
    let file = mounted.ino(ROOT, "file").unwrap();
    assert_eq!(mounted.bytes(file, size - 100_000, 100_000).unwrap(), block);
}

#[test]
fn a_time_that_was_set_outlasts_close_and_shows_as_it_is_stored() {
    let mut mounted = Mounted::new();
    let file = mounted.start(ROOT, "file", b"data");
    let modified = Some(UNIX_EPOCH + Duration::new(1_500_000_001, 123_456_789));
    let set = mounted.set_attributes(file, Change { modified, mode: Some(0o4555), ..Change::default() }).unwrap();
    assert_eq!((set.mtime, set.perm), (UNIX_EPOCH + Duration::from_millis(1_500_000_001_120), 0o444));
    mounted.release(file);
    assert_eq!(mounted.remount().lookup(ROOT, name("file")), Ok(set));
}

#[test]
fn changes_are_flushed_by_fsync_and_when_the_mount_goes_idle() {
    let mut mounted = Mounted::new();
    let (before, later) = (Instant::now(), || Instant::now() + Duration::from_secs(1));
    let file = mounted.start(ROOT, "file", b"data");
    mounted.flush_if_due(before);
    assert_eq!(mounted.rig.borrow().flushes, 0);
    mounted.flush_if_due(later());
    mounted.flush_if_due(later());
    assert_eq!((mounted.rig.borrow().writes, mounted.rig.borrow().flushes), (1, 1));
    mounted.write(file, 4, b"more").unwrap();
    mounted.fsync(file).unwrap();
    assert_eq!((mounted.rig.borrow().writes, mounted.rig.borrow().flushes), (2, 2));
}

#[test]
fn small_steps_through_a_file_become_large_calls_and_a_jump_reads_nothing_ahead() {
    let mut mounted = Mounted::new();
    let (file, data) = (mounted.start(ROOT, "file", b""), noise(1, 12 << 20));
    let steps = || (0..).step_by(4096).zip(data.chunks(4096));
    steps().for_each(|(offset, part)| mounted.write(file, offset, part).unwrap());
    mounted.write_if_ready();
    assert_eq!(mounted.rig.borrow().writes, 12);
    steps().for_each(|(offset, part)| assert!(mounted.bytes(file, offset, 4096).unwrap() == part));
    assert!(mounted.rig.take().reads.contains(&(1 << 20, 4)));
    mounted.bytes(file, 5 << 20, 4096).unwrap();
    assert_eq!(mounted.rig.borrow().reads, [(4096, 0)]);
}

#[test]
fn a_listing_shows_what_changed_after_its_page_was_read() {
    let mut mounted = Mounted::new();
    let [_, grown, ..] = ["a", "b", "c", "d"].map(|text| mounted.put(ROOT, text, b"1"));
    let handle = mounted.open_folder(ROOT).unwrap();
    mounted.page(handle, 0, 3).unwrap();
    mounted.allocate(grown, 50).unwrap();
    mounted.forget(grown, 1);
    mounted.remove(ROOT, name("c"), PID).unwrap();
    let mut rest = Vec::new();
    let take = |name: &std::ffi::OsStr, entry: &fuser::FileAttr, _| {
        rest.push(format!("{} {}", name.display(), entry.size));
        false
    };
    mounted.list(handle, 3, true, take).unwrap();
    assert_eq!(rest, ["b 50", "d 1"]);
    mounted.rig.take();
    assert_eq!((mounted.ino(ROOT, "b"), mounted.rig.borrow().lookups), (Ok(grown), 0));
}

#[test]
fn a_name_in_its_other_normal_form_is_the_same_file_and_stays_listed() {
    let (stored, typed) = ("Bjo\u{308}rk", "Bj\u{f6}rk");
    for lists_first in [false, true] {
        let mut mounted = Mounted::new();
        mounted.put(ROOT, stored, b"old");
        let mut mounted = Mounted::on(mounted.remount().image, true);
        if lists_first {
            mounted.ino(ROOT, stored).unwrap();
        }
        let ino = mounted.ino(ROOT, typed).unwrap();
        mounted.open(ino, true).and_then(|()| mounted.write(ino, 0, b"new")).unwrap();
        mounted.release(ino);
        assert_eq!((mounted.names(ROOT).unwrap(), mounted.contents(stored)), (vec![stored.into()], b"new".into()));
        assert_eq!(mounted.told(), "");
    }
}
