//! Writes and mappings of one file meet in the kernel's page cache. FUSE's direct I/O would lose some of them.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::thread;

use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use usbstack_testkit::Run;

use crate::common::mount::{EXFAT, Stick};

const LENGTH: usize = 8192;

#[expect(unsafe_code)]
fn with_shared_mapping(file: &File, work: impl FnOnce(&[AtomicU8])) {
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: the file keeps this many bytes while it is mapped, and atomics may change at any time.
    unsafe {
        let start = mmap(std::ptr::null_mut(), LENGTH, access, MapFlags::SHARED, file, 0).unwrap();
        work(std::slice::from_raw_parts(start.cast(), LENGTH));
        munmap(start, LENGTH).unwrap();
    }
}

#[test]
fn no_write_to_a_new_file_is_lost_while_a_mapping_changes_the_same_pages() {
    let stick = Stick::new(&EXFAT);
    let (mounted, path) = (stick.mount("--write"), stick.path("mnt/shared"));
    let writer = File::create(&path).unwrap();
    writer.write_all_at(&[0; LENGTH], 0).unwrap();
    let write_even_bytes = || (0..LENGTH as u64).step_by(2).for_each(|at| writer.write_all_at(b"W", at).unwrap());
    with_shared_mapping(&File::options().read(true).write(true).open(&path).unwrap(), |bytes| {
        let store_odd_bytes = || bytes.iter().skip(1).step_by(2).for_each(|byte| byte.store(b'M', Relaxed));
        store_odd_bytes();
        thread::scope(|scope| {
            let writing = scope.spawn(write_even_bytes);
            while !writing.is_finished() {
                store_odd_bytes();
            }
        });
    });
    drop(writer);
    mounted.end();
    stick.usbstack("cp ::/shared copy").succeeds();
    assert!(fs::read(stick.path("copy")).unwrap() == b"WM".repeat(LENGTH / 2));
}
