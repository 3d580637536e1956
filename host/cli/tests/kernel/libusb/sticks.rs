//! Reading and writing sticks that Linux filled.

use std::path::Path;

use usbstack_testkit::{Run, tool};

use super::{GADGET_STICK, GUEST, QEMU_STICK, sh};
use crate::lab::Guest;

fn hashes(folder: &Path) -> String {
    tool("sh").args(["-c", "find . -type f -exec sha256sum {} + | sort -k 2"]).current_dir(folder).succeeds()
}

// H3
fn copies_out_twice(guest: &Guest, stick: &str, name: &str) {
    let copies = [1, 2].map(|run| format!("{name}-{run}"));
    let [first, second] = &copies;
    sh(guest, &format!("for out in {first} {second}; do usbstack --bus-id {stick} cp -r ::/ $out; done")).succeeds();
    for copy in copies {
        assert_eq!(hashes(&guest.path(copy)), hashes(&guest.path("tree")));
    }
}

// B11
#[test]
fn qemus_stick_copies_out_twice_in_a_row() {
    copies_out_twice(&GUEST.lock(), QEMU_STICK, "from-qemu");
}

#[test]
fn gadget_stick_copies_out_twice_in_a_row() {
    copies_out_twice(&GUEST.lock(), GADGET_STICK, "from-gadget");
}

#[test]
fn gadget_stick_is_read_by_hand_off_and_qemus_by_value() {
    let guest = GUEST.lock();
    let large = std::fs::metadata(guest.path("tree/large")).unwrap().len();
    let handed_off = |stick| -> u64 {
        let script = format!("usbstack --bus-id {stick} --stats cat ::/large 2>&1 >read; cmp read tree/large");
        let table = sh(&guest, &script).succeeds();
        let link = table.lines().find(|line| line.contains("-> app")).expect(&table);
        link.rsplit(' ').next().unwrap().parse().expect(&table)
    };
    assert_eq!((handed_off(GADGET_STICK), handed_off(QEMU_STICK)), (large, 0));
}

#[test]
fn what_is_written_passes_fsck_and_linux_reads_it() {
    let guest = GUEST.lock();
    for (stick, image) in [(QEMU_STICK, "qemu.img"), (GADGET_STICK, "gadget.img")] {
        let fsck = || tool("fsck.exfat").arg("-n").arg(guest.path(image)).succeeds();
        sh(&guest, &format!("usbstack --bus-id {stick} cp -r tree ::/written")).succeeds();
        assert!(fsck().contains("clean. directories 12, files 134"), "{}", fsck());
        sh(&guest, &format!("mount_stick {stick}; trap 'umount /mnt' EXIT; diff -r tree /mnt/written")).succeeds();
        sh(&guest, &format!("usbstack --bus-id {stick} rm -r ::/written")).succeeds();
        assert!(fsck().contains("clean. directories 6, files 67"), "{}", fsck());
    }
}

// H2
#[test]
fn unplug_in_mid_read_ends_with_one_line() {
    let script = format!(
        "trap 'usb-plug gadget-stick; disk {GADGET_STICK}' EXIT
        usbstack --bus-id {GADGET_STICK} cat ::/large | {{ head -c 1; usb-unplug gadget-stick; cat; }} >/dev/null"
    );
    let message = sh(&GUEST.lock(), &script).fails(1);
    assert!(message.lines().count() == 1 && message.contains("unplugged"), "{message}");
}
