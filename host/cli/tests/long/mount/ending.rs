use std::fs::{self, File};
use std::io::{Read, Write};

use usbstack_testkit::{Run, noise};

use crate::common::mount::{EXFAT, Stick, wait_until};

const EIO: Option<i32> = Some(5);

/// A file with data that only the mount's own memory holds so far.
fn half_written(stick: &Stick) -> File {
    let mut file = File::create(stick.path("mnt/file")).unwrap();
    file.write_all(b"not closed").unwrap();
    file
}

#[test]
fn a_signal_flushes_and_unmounts_a_busy_mount() {
    // Two at once count as one.
    for signals in [&["INT"][..], &["TERM"], &["HUP"], &["TERM", "HUP"]] {
        let stick = Stick::new(&EXFAT);
        let mounted = stick.mount("--write");
        let mut file = half_written(&stick);
        mounted.signal(signals);
        mounted.exits(0);
        assert!(file.write_all(b"too late").is_err());
        stick.fsck();
        assert_eq!(stick.usbstack("cat ::/file").succeeds(), "not closed");
    }
}

#[test]
fn ctrl_c_in_the_middle_of_a_copy_leaves_a_clean_volume() {
    let stick = Stick::new(&EXFAT);
    let mounted = stick.mount("--write");
    let script = "cd mnt; while :; do head -c 3M /dev/zero >next; mv next file; done 2>/dev/null";
    let mut copy = stick.sh(script).spawn().unwrap();
    wait_until("it copies", || stick.path("mnt/file").exists());
    mounted.end();
    assert!(!copy.wait().unwrap().success());
}

#[test]
fn an_unmount_from_outside_flushes() {
    let stick = Stick::new(&EXFAT);
    let mounted = stick.mount("--write");
    stick.sh("echo data >mnt/file").succeeds();
    // Another test's child may hold one of our files between its fork and its exec.
    wait_until("it is not busy", || stick.sh("fusermount3 -u mnt").status().unwrap().success());
    mounted.exits(0);
    stick.fsck();
    assert_eq!(stick.usbstack("cat ::/file").succeeds(), "data\n");
}

#[test]
fn what_fsync_returned_for_survives_a_kill() {
    let stick = Stick::new(&EXFAT);
    let mounted = stick.mount("--write");
    let file = half_written(&stick);
    file.sync_all().unwrap();
    drop(mounted);
    stick.fsck();
    assert_eq!(stick.usbstack("cat ::/file").succeeds(), "not closed");
}

#[test]
fn an_idle_mount_leaves_a_clean_volume() {
    let stick = Stick::new(&EXFAT);
    let mounted = stick.mount("--write");
    let _file = half_written(&stick);
    wait_until("a copy of the image is clean and has the data", || {
        let copy = Stick::new(&EXFAT);
        fs::copy(stick.path("stick.img"), copy.path("stick.img")).unwrap();
        let is_clean = copy.usbstack("mkdir ::/only-if-clean").output().unwrap().status.success();
        is_clean && copy.usbstack("cat ::/file").output().unwrap().stdout == b"not closed"
    });
    mounted.end();
}

#[test]
fn after_an_unplug_programs_get_io_errors_and_the_mount_ends() {
    let stick = Stick::new(&EXFAT);
    fs::write(stick.path("file"), noise(1, 20 << 20)).unwrap();
    stick.usbstack("cp file ::/file").succeeds();
    let mounted = stick.mount("--max-transfer 64K --fault unplug-data@100");
    let mut file = File::open(stick.path("mnt/file")).unwrap();
    assert_eq!(file.read_to_end(&mut Vec::new()).unwrap_err().raw_os_error(), EIO);
    assert_eq!(fs::read_dir(stick.path("mnt")).unwrap_err().raw_os_error(), EIO);
    drop(file);
    mounted.exits(1);
    assert!(stick.log().contains("the volume has gone"), "{}", stick.log());
}

#[test]
fn an_unplug_while_writing_says_that_changes_are_lost() {
    let stick = Stick::new(&EXFAT);
    let mounted = stick.mount("--write --max-transfer 64K --fault unplug-data@100");
    assert_eq!(fs::write(stick.path("mnt/file"), noise(1, 20 << 20)).unwrap_err().raw_os_error(), EIO);
    mounted.exits(1);
    assert!(stick.log().contains("may not have reached the stick"), "{}", stick.log());
}

#[test]
fn after_a_trap_programs_get_io_errors_and_the_mount_ends() {
    let stick = Stick::new(&EXFAT);
    // Just enough memory to mount is too little for a large write.
    let mut tries = (1..64).map(|limit| stick.start(&format!("--write --limit-memory {limit}M")));
    let mounted = tries.find(|_| stick.options().is_some()).unwrap();
    assert_eq!(fs::write(stick.path("mnt/file"), noise(1, 4 << 20)).unwrap_err().raw_os_error(), EIO);
    mounted.exits(134);
    assert!(stick.log().contains("--limit-memory allows more"), "{}", stick.log());
}

#[test]
fn a_bad_sector_costs_only_its_own_page() {
    let (stick, data) = (Stick::new(&EXFAT), noise(1, 8 << 20));
    fs::write(stick.path("file"), &data).unwrap();
    stick.usbstack("cp file ::/file").succeeds();
    let image = fs::read(stick.path("stick.img")).unwrap();
    let sector = image.chunks(512).position(|sector| sector == &data[5 << 20..][..512]).unwrap();
    let mounted = stick.mount(&format!("--fault bad-sector={sector}"));
    assert!(stick.sh("cat mnt/file >part").fails(1).contains("Input/output error"));
    assert!(fs::read(stick.path("part")).unwrap() == data[..5 << 20]);
    stick.sh("cmp -i 5124K mnt/file file").succeeds();
    mounted.end();
}
