//! `usbstack repair`, in the sandbox. The native suite has the kinds of damage.

use usbstack_testkit::{Run, mkfs};

use crate::common::Folder;

/// Pulls the stick out during a copy, at the first command after which the volume is dirty.
fn unplug_while_writing(folder: &Folder, image: &str) {
    let is_dirty = |command: u32| {
        let copy = format!("-i {image} --fault unplug-command@{command} cp tree/large.bin ::/new");
        folder.usbstack(&copy).output().unwrap();
        !folder.usbstack(&format!("-i {image} repair --dry-run")).output().unwrap().status.success()
    };
    assert!((10..200).step_by(3).any(is_dirty), "no unplug left the volume dirty");
}

#[test]
fn a_stick_that_was_pulled_out_takes_writes_after_a_repair() {
    let folder = Folder::default().with_exfat().with_fat();
    for (image, fsck) in [("exfat.img", "fsck.exfat"), ("fat.img", "fsck.fat")] {
        let usbstack = |line: &str| folder.usbstack(&format!("-i {image} {line}"));
        unplug_while_writing(&folder, image);
        assert!(usbstack("mkdir ::/d").fails(1).contains("usbstack repair"));

        let before = folder.read(image);
        let foretold = String::from_utf8(usbstack("repair -n --json").output().unwrap().stdout).unwrap();
        assert!(foretold.contains(r#""result":"repairable""#) && foretold.contains(r#""kind":"dirty""#), "{foretold}");
        assert!(folder.read(image) == before);

        let report = usbstack("repair").succeeds();
        assert!(
            report.contains("mended: the volume was not cleanly") && report.ends_with("takes writes.\n"),
            "{report}"
        );
        assert!(usbstack("repair --dry-run").succeeds().contains("is sound"));
        usbstack("mkdir ::/d").succeeds();
        usbstack(&format!("cp -r ::/tree {image}.out")).succeeds();
        folder.sh(&format!("diff -r tree {image}.out; {fsck} -n {image}")).succeeds();
    }
}

#[test]
fn what_cannot_be_mended_is_named_and_fails_the_command() {
    let folder = Folder::default().with_fat();
    folder.sh("truncate -s -1M fat.img").succeeds();
    let output = folder.usbstack("-i fat.img repair").output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(report.starts_with("not mended: the volume takes") && report.ends_with("stays read-only.\n"), "{report}");
}

#[test]
fn a_volume_of_two_terabytes_fits_in_the_sandbox() {
    let folder = Folder::default();
    mkfs(&folder.join("large.img"), 2_000_000_000_000, &["mkfs.exfat", "-c", "32K"]);
    // VolumeDirty.
    folder.sh(r"printf '\2' | dd of=large.img bs=1 seek=106 conv=notrunc status=none").succeeds();
    assert!(folder.usbstack("-i large.img repair").succeeds().ends_with("takes writes.\n"));
}
