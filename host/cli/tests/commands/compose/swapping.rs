//! One application over other drivers and interposers.

use usbstack_testkit::Run;

use super::forge::exfat_with;
use crate::common::Folder;

#[test]
fn exfat_and_fat_give_the_same_hashes_with_no_flag() {
    let folder = Folder::default().with_exfat().with_fat();
    folder.assert_reads_tree("-i exfat.img");
    folder.assert_reads_tree("-i fat.img");
}

#[test]
fn uas_swapped_in_by_name_gives_the_same_hashes() {
    Folder::default().with_exfat().assert_reads_tree("-i exfat.img --emulate uas --dep usbstack:scsi-bot=uas");
}

#[test]
fn the_first_partition_wins_whichever_driver_reads_it() {
    let folder = Folder::default().with_exfat().with_fat();
    let script = "
        truncate -s 17M both.img; printf '2048,16384\n18432,16384\n' | sfdisk -q --no-tell-kernel both.img
        put() { dd if=$1 of=both.img bs=1M seek=$2 conv=notrunc status=none; }";
    folder.usbstack("-i exfat.img mkdir ::/is-exfat").succeeds();
    for (first, second) in [("exfat", "fat"), ("fat", "exfat")] {
        folder.sh(&format!("{script}; put {first}.img 1; put {second}.img 9")).succeeds();
        assert_eq!(folder.usbstack("-i both.img ls").succeeds().contains("is-exfat"), first == "exfat");
        assert_eq!(folder.usbstack("-i both.img --partition 2 ls").succeeds().contains("is-exfat"), second == "exfat");
    }
}

#[test]
fn a_write_that_the_first_volume_refuses_does_not_land_on_the_second() {
    let folder = Folder::default().with_exfat().with_fat();
    // VolumeDirty is bit 1 of byte 106, which the boot checksum leaves out.
    let script = "
        truncate -s 1M both.img; cat exfat.img fat.img >> both.img
        printf '2048,16384\n18432,16384\n' | sfdisk -q --no-tell-kernel both.img
        printf '\\2' | dd of=both.img bs=1 seek=$((1048576 + 106)) conv=notrunc status=none";
    folder.sh(script).succeeds();
    let before = folder.read("both.img");
    folder.usbstack("-i both.img mkdir ::/new").fails(1);
    assert!(folder.read("both.img") == before);
}

#[test]
fn the_driver_that_knows_a_damaged_volume_is_the_one_that_is_heard() {
    let folder = Folder::default().with_fat();
    // More reserved sectors than the volume has.
    folder.sh("printf '\\377\\377' | dd of=fat.img bs=1 seek=14 conv=notrunc status=none").succeeds();
    let message = folder.usbstack("-i fat.img ls").fails(1);
    assert!(message.contains("damaged"), "{message}");
}

#[test]
fn exfat_basic_gives_the_same_hashes_under_every_interposer_and_says_its_limits() {
    let folder = Folder::default().with_exfat();
    let source = "package test:all;
        let tracer = new usbstack:usb-trace { ... };
        let transfers = tracer.transfers;
        let types = new usbstack:storage-types { transfers, ... }.types;
        let transport = new usbstack:scsi-bot { device: tracer.device, transfers, types, ... };
        let guard = new usbstack:read-only { block: transport.block, transfers, types, ... };
        let cache = new usbstack:cache { block: guard.block, transfers, types, ... };
        let partitions = new usbstack:partition { block: cache.block, transfers, types, ... };
        let exfat = new usbstack:exfat-basic { block: partitions.block, transfers, types, ... };
        let app = new usbstack:files { volume: exfat.volume, transfers, types, ... };
        export app.run;";
    folder.write("all.wac", source);
    folder.assert_reads_tree("run --allow all -i exfat.img --stats all.wac");
    let stderr = folder.usbstack("run --allow all -i exfat.img --stats all.wac cat ::/missing").fails(1);
    assert!(stderr.starts_with("usbstack: exfat-basic is an example"), "{stderr}");
    assert!(
        stderr.contains(", 31 bytes 55 53 42 43 ") && stderr.contains("done, 13 bytes in 55 53 42 53 "),
        "{stderr}"
    );
}

#[test]
fn a_trusted_component_runs_with_what_it_asked_for() {
    let folder = Folder::default().with_exfat();
    folder.write("my.wasm", exfat_with("wasi:random/random@0.2.0"));
    folder.usbstack("-i exfat.img --dep usbstack:exfat=my.wasm ls").fails(1);
    folder.assert_reads_tree("-i exfat.img --dep usbstack:exfat=my.wasm --trust usbstack:exfat");
}

#[test]
fn a_driver_that_writes_changes_nothing_above_read_only() {
    let folder = Folder::default().with_exfat();
    folder.write("vandal.wasm", usbstack_test_artifacts::bytes("vandal"));
    let before = folder.read("exfat.img");
    // `run` opens the image for writing, so the guard is all that protects it.
    folder
        .assert_reads_tree("run --allow all -i exfat.img --dep usbstack:exfat-basic=vandal.wasm files-exfat-basic.wac");
    assert!(folder.read("exfat.img") == before);

    let unguarded = "--dep usbstack:exfat-basic=vandal.wasm --dep usbstack:read-only=cache";
    folder.assert_reads_tree(&format!("run --allow all -i exfat.img {unguarded} files-exfat-basic.wac"));
    assert!(folder.read("exfat.img") != before);
}
