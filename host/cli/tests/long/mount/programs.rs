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

#[test]
fn rm_takes_any_spelling_and_tar_replaces_no_other_spelling() {
    let stick = Stick::new(&EXFAT);
    let mounted = stick.mount("--write");
    stick
        .sh("echo 1 >mnt/notes.txt; rm mnt/NOTES.txt; echo 2 >mnt/NOTES.txt; echo 3 >notes.txt; tar cf t notes.txt")
        .succeeds();
    assert!(stick.sh("tar xf t -C mnt").fails(2).contains("File exists"));
    mounted.end();
    assert_eq!(stick.usbstack("ls").succeeds() + &stick.usbstack("cat ::/NOTES.txt").succeeds(), "NOTES.txt\n2\n");
}

#[test]
fn other_requests_are_served_while_a_long_file_gets_its_zeros() {
    // At 1 MB/s the zeros would take a minute. The mount's first writes end in a flush, which must not wait for them.
    for lengthen in ["truncate -s 60M mnt/f", "dd if=/dev/zero of=mnt/f bs=1 count=1 seek=60M 2>/dev/null &"] {
        let stick = Stick::new(&FAT16);
        let mounted = stick.mount("--write --pace --stick-speed full");
        stick
            .sh(&format!("exec >/dev/null 2>&1\n{lengthen}\nsleep 2; ls mnt; echo data >mnt/g; sync mnt/g"))
            .succeeds();
        let written = stick.sh("du -m stick.img | cut -f1").succeeds();
        assert!(written.trim().parse::<u32>().unwrap() < 50, "{lengthen}: {written}");
        drop(mounted);
        assert_eq!(stick.usbstack("cat ::/g").succeeds(), "data\n");
    }
}

#[test]
fn a_write_and_an_fsync_beyond_a_long_gap_wait_for_its_zeros() {
    let stick = Stick::new(&FAT16);
    stick.sh("head -c 50M /dev/urandom >junk; mcopy -i stick.img junk ::/; mdel -i stick.img ::/junk").succeeds();
    let mounted = stick.mount("--write");
    stick.sh("for f in f mnt/f; do echo x | dd of=$f bs=1M seek=20; truncate -s 40M $f; sync $f; done").succeeds();
    drop(mounted);
    stick.fsck();
    stick.sh("mcopy -i stick.img ::/f back; cmp f back").succeeds();
}

#[test]
fn fat_times_have_the_offset_of_their_own_date() {
    const CENTRAL_EUROPE: &str = "CET-1CEST,M3.5.0,M10.5.0/3";
    let stick = Stick::new(&FAT16);
    let zone = format!("export TZ={CENTRAL_EUROPE}");
    stick.sh(&format!("{zone}; touch -d @1705320000 winter; touch -d @1721044800 summer")).succeeds();
    stick.sh(&format!("{zone}; mcopy -m -i stick.img winter summer ::/")).succeeds();
    let stick = stick.in_zone(CENTRAL_EUROPE);
    let mounted = stick.mount("--write");
    let shown = stick.sh("mkdir mnt/d; cp -p winter summer mnt/d; stat -c %Y mnt/{winter,summer}").succeeds();
    mounted.end();
    let stored = stick.sh(&format!("{zone}; mcopy -sm -i stick.img ::/d .; stat -c %Y d/{{winter,summer}}")).succeeds();
    assert_eq!([shown, stored], ["1705320000\n1721044800\n"; 2]);
}
