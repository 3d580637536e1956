//! The volumes that the release formatted and filled.

use usbstack_testkit::Run;

use crate::common::Folder;
use crate::link_release;

/// A folder with that volume as `stick.img`.
fn unpacked(volume: &str) -> Folder {
    let folder = Folder::default();
    link_release(folder.path());
    folder.sh(&format!("xz -dc release/volumes/{volume}.img.xz > stick.img")).succeeds();
    folder
}

/// Copies the whole volume to `out`.
fn copy_out(folder: &Folder) {
    folder.sh("rm -rf out").succeeds();
    folder.usbstack("-i stick.img cp -r ::/ out").succeeds();
}

fn assert_holds_its_files(folder: &Folder) {
    copy_out(folder);
    folder.sh("cd out; sha256sum --check --strict ../release/volumes/files.sha256").succeeds();
}

/// A move that was cut short may leave `Photos` under its old name, its new name, or both.
fn assert_holds_its_files_wherever_the_move_left_them(folder: &Folder) {
    copy_out(folder);
    let script = "
        cd out
        find . -type f -printf '%P\\0' | xargs -0 sha256sum | sed 's|  Moved/|  Photos/|' | sort -u |
            diff - <(sort ../release/volumes/files.sha256)";
    folder.sh(script).succeeds();
}

#[test]
fn each_volume_holds_its_files_and_takes_writes() {
    for (volume, fsck) in [("exfat", "fsck.exfat"), ("fat16", "fsck.fat"), ("fat32", "fsck.fat")] {
        let folder = unpacked(volume);
        assert_holds_its_files(&folder);
        for change in ["cp -r tree ::/", "cp tree/large.bin ::/Photos", "mv ::/a.txt ::/b.txt", "mv ::/b.txt ::/a.txt"]
        {
            folder.usbstack(&format!("-i stick.img {change}")).succeeds();
        }
        assert_holds_its_files(&folder);
        folder
            .sh(&format!("diff -r tree out/tree; cmp tree/large.bin out/Photos/large.bin; {fsck} -n stick.img"))
            .succeeds();
    }
}

#[test]
fn all_five_files_read_from_the_volume_that_was_cut_in_a_move() {
    assert_holds_its_files_wherever_the_move_left_them(&unpacked("exfat-cut-in-a-move"));
}

#[test]
fn repair_keeps_all_five_files_of_the_volume_that_was_cut_in_a_move() {
    let folder = unpacked("exfat-cut-in-a-move");
    assert!(folder.usbstack("-i stick.img mkdir ::/new").fails(1).contains("usbstack repair"));
    assert!(folder.usbstack("-i stick.img repair").succeeds().contains("a move was cut short"));
    folder.usbstack("-i stick.img mkdir ::/new").succeeds();
    folder.sh("fsck.exfat -n stick.img").succeeds();
    assert_holds_its_files_wherever_the_move_left_them(&folder);
}
