//! A fault at every point of a copy, through `cp` and through a mount.

use std::fs;

use usbstack_testkit::{Run, noise};

use crate::common::mount::{EXFAT, FAT16, Format, Stick};
use crate::common::sweep::{Copy, PASSING_FAULTS, SMALL_EXFAT, SMALL_FAT, Sweep, UNPLUGS, through_a_mount, with_cp};

fn sweep(copy: Copy) {
    let (kinds, sector_step) =
        if std::env::var_os("USBSTACK_FULL_SWEEPS").is_some() { (usize::MAX, 1) } else { (1, 7) };
    for format in [SMALL_EXFAT, SMALL_FAT] {
        let sweep = Sweep::new(&format, copy);
        sweep.commands_fail(&PASSING_FAULTS, &UNPLUGS, 1, kinds);
        sweep.reads_fail(sector_step);
        sweep.writes_fail(sector_step);
    }
}

#[test]
fn a_fault_anywhere_in_cp_costs_only_the_file_that_it_touches() {
    sweep(with_cp);
}

#[test]
fn a_fault_anywhere_in_a_copy_on_a_mount_costs_only_the_file_that_it_touches() {
    sweep(through_a_mount);
}

/// Copies the local folder `d` to the stick with `cp`, and then on a fresh stick through a mount.
fn each_way(format: &Format, fill: impl Fn(&Stick) -> String, check: impl Fn(&Stick, bool, &str)) {
    for mounted in [false, true] {
        let stick = Stick::new(format);
        fs::create_dir(stick.path("d")).unwrap();
        let flags = fill(&stick);
        if mounted {
            let mount = stick.mount(&format!("--write {flags}"));
            let copied = stick.sh("mkdir mnt/d; cp d/* mnt/d 2>/dev/null").status().unwrap().success();
            mount.signal(&["INT"]);
            check(&stick, mount.wait() == Some(0) && copied, &stick.log());
        } else {
            let output = stick.usbstack(&format!("{flags} cp -r d ::/")).output().unwrap();
            check(&stick, output.status.success(), &String::from_utf8_lossy(&output.stderr));
        }
    }
}

#[test]
fn a_bad_free_sector_late_in_a_long_copy_costs_nothing() {
    for format in [EXFAT, FAT16] {
        let fill = |stick: &Stick| {
            for number in 0..1500 {
                fs::write(stick.path(&format!("d/{number:04}")), noise(number, 8192)).unwrap();
            }
            // The files take 12 MiB from the start of the volume.
            format!("--fault bad-sector={}", (10 << 20) / 512)
        };
        each_way(&format, fill, |stick, succeeded, messages| {
            assert!(succeeded, "{messages}");
            stick.fsck();
            stick.usbstack(&format!("--fault bad-sector={} cp -r ::/d back", (10 << 20) / 512)).succeeds();
            stick.sh("diff -r d back").succeeds();
        });
    }
}

#[test]
fn an_unplug_spares_every_file_that_was_finished_256_mib_earlier() {
    let fill = |stick: &Stick| {
        stick.sh("for n in $(seq -w 40); do echo $n >d/$n; truncate -s 10M d/$n; done").succeeds();
        // About 330 MiB in.
        "--max-transfer 128K --fault unplug-data@2700".into()
    };
    each_way(&Format { size: 512 << 20, ..EXFAT }, fill, |stick, succeeded, messages| {
        assert!(!succeeded && messages.contains("safe"), "{messages}");
        for name in (1..=8).map(|number| format!("d/{number:02}")) {
            assert!(
                stick.usbstack(&format!("cat ::/{name}")).output().unwrap().stdout
                    == fs::read(stick.path(&name)).unwrap()
            );
            assert!(!messages.contains(&format!("{name}: ")), "{messages}");
        }
    });
}

#[test]
fn an_unplug_spares_every_file_that_was_finished_ten_seconds_earlier() {
    let fill = |stick: &Stick| {
        stick.sh("echo first >d/a; head -c 20M /dev/urandom >d/b").succeeds();
        // About 10 MiB in, at 1 MB/s.
        "--pace --stick-speed full --max-transfer 16K --fault unplug-data@700".into()
    };
    each_way(&FAT16, fill, |stick, succeeded, messages| {
        assert!(!succeeded, "{messages}");
        assert_eq!(stick.usbstack("cat ::/d/a").succeeds(), "first\n");
    });
}
