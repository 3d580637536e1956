//! A stick that fails or is pulled out during a copy. The `long` suite has the whole sweeps.

use usbstack_testkit::{Run, noise};

use crate::common::Desk;
use crate::common::sweep::{SMALL_EXFAT, SMALL_FAT, Sweep, with_cp};

#[test]
fn a_fault_in_a_copy_within_the_stick_costs_only_the_file_that_it_touches() {
    for format in [SMALL_EXFAT, SMALL_FAT] {
        let sweep = Sweep::new(&format, with_cp);
        sweep.commands_fail(&["stall-data"], &["unplug-data"], 11, 1);
        sweep.reads_fail(50);
        sweep.writes_fail(50);
    }
}

#[test]
fn files_that_were_finished_before_a_very_large_one_survive_an_unplug() {
    let desk = Desk::new(256 << 20, &["mkfs.exfat"]);
    desk.sh("mkdir d; echo 1 >d/a; echo 2 >d/b; truncate -s 200M d/large");
    let messages = desk.stick(&["--max-transfer=4K", "--fault=unplug-data@500", "cp", "-r", "d", "::/"]).fails(1);
    assert!(messages.starts_with("usbstack: d/large: "), "{messages}");
    assert!(messages.contains("safe on the stick: 2 files, which is each up to d/b"), "{messages}");
    assert_eq!(desk.stick(&["cat", "::/d/a", "::/d/b"]).succeeds(), "1\n2\n");
}

#[test]
fn a_slow_file_does_not_keep_finished_ones_from_the_stick() {
    for formatter in ["mkfs.exfat", "mkfs.fat"] {
        let desk = Desk::new(16 << 20, &[formatter]);
        desk.write("early", b"early");
        desk.write("slow", &noise(1, 4 << 20));
        // Each MiB takes 256 commands. The wait is in the first, and the unplug in the third.
        let copy = |faults| desk.stick(&["--max-transfer=4K", faults, "cp", "early", "slow", "::/"]);
        let blank = desk.read("stick.img");
        let messages = copy("--fault=slow-data=3100@200,unplug-data@750").fails(1);
        assert!(messages.contains("safe on the stick: 1 file, which is each up to early"), "{messages}");
        assert_eq!(desk.stick(&["cat", "::/early"]).succeeds(), "early");

        desk.write("stick.img", &blank);
        copy("--fault=slow-data=3100@200").succeeds();
        desk.sh(&format!("{} -n stick.img; $USBSTACK cat ::/slow | cmp - slow", formatter.replace("mkfs", "fsck")));
    }
}

#[test]
fn cat_gives_all_that_lies_before_a_bad_sector_and_names_it() {
    let content = noise(2, 3 << 20);
    let desk = Desk::holding(&[("f", &content)]);
    let good = (1 << 20) + 1953 * 512;
    let bad = (desk.find(&content[..64]) + good as u64) / 512;
    let output = desk.stick(&[&format!("--fault=bad-sector={bad}"), "cat", "::/f"]).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && message.contains(&format!("cannot read block {bad}:")), "{message}");
    assert!(output.stdout == content[..good]);
}

#[test]
fn a_copy_that_ends_early_says_so() {
    let desk = Desk::new(8 << 20, &["mkfs.exfat"]);
    desk.sh("mkdir d; truncate -s 9M d/a; echo 1 >d/b");
    assert!(desk.refusal(&["cp", "-r", "d", "::/"]).ends_with("; nothing after it was tried"));
}
