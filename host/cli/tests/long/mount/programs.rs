use std::fs;

use usbstack_testkit::{Run, noise};

use crate::common::mount::{EXFAT, FAT16, FAT32, Format, Stick};

fn everyday_programs_work_on(format: &Format) {
    let stick = Stick::new(format);
    let mounted = stick.mount("--write");
    stick.sh(include_str!("../../common/everyday.sh")).succeeds();
    mounted.end();
    assert_eq!(stick.log().lines().count(), 1, "{}", stick.log());
    let mounted = stick.mount("");
    stick.sh("diff -r source mnt/rsync; rsync -rti source/ mnt/rsync | diff /dev/null -").succeeds();
    mounted.end();
}

#[test]
fn cp_rsync_diff_and_tar_work_on_exfat() {
    everyday_programs_work_on(&EXFAT);
}

#[test]
fn cp_rsync_diff_and_tar_work_on_fat16() {
    everyday_programs_work_on(&FAT16);
}

#[test]
fn cp_rsync_diff_and_tar_work_on_fat32() {
    everyday_programs_work_on(&FAT32);
}

#[test]
fn a_mount_is_read_only_unless_asked_and_runs_nothing() {
    let stick = Stick::new(&FAT16);
    stick.sh("mcopy -i stick.img /bin/true ::/true; cp stick.img before.img").succeeds();
    for (flags, access) in [("", "ro,"), ("--write", "rw,")] {
        let mounted = stick.mount(flags);
        assert!(stick.options().unwrap().starts_with(&format!("{access}nosuid,nodev,noexec")));
        assert!(stick.sh("cmp mnt/true /bin/true; mnt/true").fails(126).contains("Permission denied"));
        if flags.is_empty() {
            assert!(stick.sh("touch mnt/new").fails(1).contains("Read-only file system"));
        }
        mounted.end();
        stick.sh("cmp stick.img before.img").succeeds();
    }
}

#[test]
fn times_without_a_zone_are_local() {
    let stick = Stick::new(&FAT16);
    stick.sh("touch -d '2020-06-01 12:00' theirs; mcopy -m -i stick.img theirs ::/").succeeds();
    let mounted = stick.mount("--write");
    assert_eq!(stick.sh("date -r mnt/theirs +%R; touch -d '2020-06-01 07:00' mnt/ours").succeeds(), "10:00\n");
    mounted.end();
    assert_eq!(stick.sh("mcopy -m -i stick.img ::/ours .; date -r ours +%R").succeeds(), "09:00\n");
}

#[test]
fn no_spelling_of_a_name_outlives_it() {
    let stick = Stick::new(&EXFAT);
    let mounted = stick.mount("--write");
    let script = "cd mnt; mkdir Dir; echo one >Dir/File; cat dir/FILE
        mv DIR/file Dir/moved; test ! -e Dir/File; test ! -e dir/FILE
        echo two >>dir/MOVED; cat Dir/moved
        rm DIR/moved; test ! -e Dir/moved; echo three >Dir/moved; cat dir/MOVED
        mv dir other; test ! -e Dir; ls other";
    assert_eq!(stick.sh(script).succeeds(), "one\none\ntwo\nthree\nmoved\n");
    assert!(stick.sh("echo four >four; cp four mnt/other/MOVED").fails(1).contains("File exists"));
    assert!(stick.sh("cp four MOVED; mv MOVED mnt/other/").fails(1).contains("File exists"));
    assert_eq!(stick.sh("cat mnt/other/moved").succeeds(), "three\n");
    assert_eq!(stick.sh("rm -r mnt/OTHER; ls -A mnt").succeeds(), "");
    mounted.end();
}

#[test]
fn open_files_outlive_their_names() {
    for format in [&EXFAT, &FAT32] {
        let stick = Stick::new(format);
        let mounted = stick.mount("--write");
        let script = "cd mnt; mkdir d; echo gone >d/a; echo old >b; echo new >c
            exec 3<d/a 4<b 5>>c
            rm -r d; mv c b; echo newer >&5; echo other >c
            ls -A; cat <&3; cat <&4; cat b c";
        assert_eq!(stick.sh(script).succeeds(), "b\nc\ngone\nold\nnew\nnewer\nother\n");
        mounted.end();
        assert_eq!(stick.usbstack("ls").succeeds().lines().count(), 2);
    }
}

#[test]
fn free_space_is_what_can_be_written_and_a_full_stick_loses_nothing() {
    let stick = Stick::new(&Format { size: 16 << 20, ..EXFAT });
    let mounted = stick.mount("--write");
    let kept = noise(1, 100_000);
    fs::write(stick.path("mnt/kept"), &kept).unwrap();
    let free = stick.sh("echo $(($(stat -f -c '%a * %S' mnt)))").succeeds();
    assert!(stick.sh("dd if=/dev/zero of=mnt/full bs=4096").fails(1).contains("No space left on device"));
    assert_eq!(stick.sh("stat -c %s mnt/full").succeeds(), free);
    assert!(fs::read(stick.path("mnt/kept")).unwrap() == kept);
    mounted.end();
}

#[test]
fn memory_stays_under_64_mb_for_a_large_file() {
    let stick = Stick::new(&Format { size: 400 << 20, ..EXFAT });
    for (flags, script) in [("--write", "head -c 300M /dev/zero >mnt/large"), ("", "cmp -n 300M mnt/large /dev/zero")] {
        // Compiling takes more, and happens once.
        stick.mount(flags).end();
        let mounted = stick.mount(flags);
        stick.sh(script).succeeds();
        let peak = mounted.peak_kibibytes() * 1024;
        assert!(peak < 64_000_000, "{peak} bytes");
        println!("mount {flags}: {peak} bytes at most");
        mounted.end();
    }
}
