//! Which drivers and which volume a stick gets, and what is said of the rest.

use usbstack_testkit::Run;

use super::both;
use crate::common::Folder;

#[test]
fn a_stack_holds_only_the_drivers_that_its_device_needs() {
    let folder = Folder::default().with_exfat().with_fat();
    folder.partitioned("gpt", &[("fat", "")]);
    for (line, stack) in [
        ("-i exfat.img", "scsi-bot read-only exfat files"),
        ("-i stick.img", "scsi-bot read-only partition fat files"),
        ("-i fat.img --emulate uas", "scsi-bot read-only fat files"),
        ("-i fat.img --emulate uas-only", "uas read-only fat files"),
        ("--emulate serial", "cdc-acm serial"),
        ("--emulate gamepad", "usb-hid hid-gamepad gamepad"),
        ("--emulate xinput", "xinput gamepad"),
    ] {
        assert_eq!(folder.stack(line), stack, "{line}");
    }
    assert!(!folder.usbstack("-i exfat.img audit --write").succeeds().contains("read-only"));
    folder.assert_reads_tree("-i exfat.img --emulate uas-only");
}

#[test]
fn a_lone_volume_is_copied_out_without_a_word() {
    let folder = Folder::default().with_exfat().with_fat();
    folder.partitioned("gpt", &[("fat", "type=U"), ("exfat", "")]);
    assert_eq!(both(&mut folder.usbstack("-i stick.img cp -r ::/ out")), Default::default());
    folder.sh("diff -r tree out/tree").succeeds();
}

#[test]
fn one_line_names_the_volume_in_use_and_the_others() {
    let folder = Folder::default().with_exfat().with_fat().with_refs();
    folder.partitioned("dos", &[("refs", "type=7"), ("fat", "type=c"), ("exfat", "type=7")]);
    let (refs, fat, exfat) =
        ("partition 1 (ReFS, 8.0 MiB)", "partition 2 (FAT12, 8.0 MiB)", "partition 3 (exFAT, 8.0 MiB)");
    let line =
        |used, other| format!("usbstack: using {used}; the stick also has {refs}, {other}; see `usbstack info`\n");
    for command in ["cp -r ::/ out", "mkdir ::/new", "ls"] {
        assert_eq!(both(&mut folder.usbstack(&format!("-i stick.img {command}"))).1, line(fat, exfat), "{command}");
    }
    assert_eq!(both(&mut folder.usbstack("-i stick.img --partition 3 ls")).1, line(exfat, fat));
    for wiring in ["--stack files.wac", "--dep usbstack:exfat=exfat"] {
        let (_, said) = both(&mut folder.usbstack(&format!("-i stick.img {wiring} ls")));
        assert_eq!(said, line("partition 2 (FAT12)", exfat), "{wiring}");
    }
    let advice = "usbstack: a stack does not record its volume; to reach this one, run it with --lun 0 --partition 3\n";
    assert_eq!(both(&mut folder.usbstack("-i stick.img --partition 3 compose -o 3.wac")).1, line(exfat, fat) + advice);
    let said = folder.usbstack("-i stick.img --stack 3.wac --partition 2 ls").fails(1);
    assert!(said.starts_with(&format!("usbstack: the stick has {refs}, ")), "{said}");
}

#[test]
fn a_hidden_partition_counts_only_if_there_is_no_other() {
    let folder = Folder::default().with_exfat().with_fat().with_refs();
    for (label, hidden) in [("gpt", "attrs=GUID:63"), ("gpt", "attrs=GUID:62"), ("dos", "type=1c")] {
        folder.partitioned(label, &[("refs", ""), ("fat", hidden)]);
        let before = folder.read("stick.img");
        for command in ["cp -r ::/ out", "cp table ::/", "run --allow all files.wac mkdir ::/new", "format --yes"] {
            let message = folder.usbstack(&format!("-i stick.img {command}")).fails(1);
            assert!(message.contains("ReFS"), "{message}");
            assert!(
                command.starts_with("run") || message.contains("partition 2 (FAT12, 8.0 MiB, hidden)"),
                "{message}"
            );
        }
        assert!(folder.read("stick.img") == before && !folder.join("out").exists());
        folder.assert_reads_tree("-i stick.img --partition 2");

        folder.partitioned(label, &[("fat", hidden), ("exfat", "")]);
        assert!(both(&mut folder.usbstack("-i stick.img ls")).1.starts_with("usbstack: using partition 2 (exFAT"));
        folder.partitioned(label, &[("fat", hidden)]);
        folder.assert_reads_tree("-i stick.img");
    }
}

#[test]
fn a_damaged_first_volume_is_passed_over_aloud_by_a_reader_and_never_by_a_writer() {
    let folder = Folder::default().with_exfat().with_fat();
    folder
        .sh("for at in 100 6244; do printf oops | dd of=exfat.img bs=1 seek=$at conv=notrunc status=none; done")
        .succeeds();
    folder.partitioned("dos", &[("exfat", ""), ("fat", "")]);
    let (listing, said) = both(&mut folder.usbstack("-i stick.img ls"));
    assert!(listing.starts_with("tree"), "{listing}");
    assert!(said.contains("partition 1: the volume is damaged") && said.contains("using partition 2"), "{said}");
    assert!(folder.usbstack("-i stick.img mkdir ::/new").fails(1).contains("pass --lun 0 --partition 2"));
}

#[test]
fn a_volume_whose_signature_is_gone_is_still_found_by_its_backup() {
    let folder = Folder::default().with_exfat().with_fat();
    folder.assert_reads_tree("-i exfat.img --fault bad-sector=0 --partition 0");
    folder.sh("dd if=/dev/zero of=exfat.img count=1 conv=notrunc status=none").succeeds();
    folder.partitioned("dos", &[("exfat", ""), ("fat", "")]);
    assert!(both(&mut folder.usbstack("-i stick.img ls")).1.contains("using partition 1 (exFAT"));
}

#[test]
fn a_missing_partition_is_named_beside_those_that_exist() {
    let folder = Folder::default().with_fat();
    assert!(
        folder
            .usbstack("-i fat.img --partition 1 ls")
            .fails(1)
            .contains("no partition 1: the disk has no partition table")
    );
    folder.partitioned("gpt", &[("fat", "type=U")]);
    assert!(
        folder
            .usbstack("-i stick.img ls")
            .fails(1)
            .contains("no data partition: the disk has only partition 1 (EFI system)")
    );
}

#[test]
fn every_command_says_when_a_stick_is_also_a_keyboard_or_a_network_card() {
    let folder = Folder::default().with_exfat();
    for (form, role) in [("with-keyboard", "is also a keyboard"), ("with-network", "is also a network card")] {
        for command in ["list", "info", "ls", "cp -r ::/ out", "mkdir -p ::/a", "audit", "--stack files.wac ls"] {
            let (_, said) = both(&mut folder.usbstack(&format!("-i exfat.img --emulate {form} {command}")));
            assert!(said.contains(role), "{command}: {said}");
        }
    }
    assert_eq!(both(&mut folder.usbstack("-i exfat.img list")).1, "");
}

#[test]
fn damage_that_is_worked_around_is_told() {
    let folder = Folder::default().with_exfat().with_fat();
    let zero = |block: u32| format!("dd if=/dev/zero of=stick.img seek={block} count=1 conv=notrunc status=none");
    for (label, second, damage, warning) in [
        ("dos", "type=5", zero(18432), "the chain of logical partitions is broken at block 18432"),
        ("gpt", "", zero(1), "the GPT is missing, so its backup is used"),
        ("dos", "", "truncate -s 12M stick.img".into(), "the disk or image ends before partition 2 does"),
        ("dos", "", zero(2048), "partition 1: the volume is damaged: its boot sector is missing"),
    ] {
        folder.partitioned(label, &[("exfat", ""), ("fat", second)]).sh(&damage).succeeds();
        for command in ["ls", "info", "--stack files.wac ls"] {
            let (_, said) = both(&mut folder.usbstack(&format!("-i stick.img {command}")));
            assert_eq!(said.matches(&format!("usbstack: warning: {warning}")).count(), 1, "{command}: {said}");
        }
    }
    folder.sh("truncate -s 7M exfat.img").succeeds();
    assert!(both(&mut folder.usbstack("-i exfat.img info")).1.contains("unit 0: the disk or image is too short"));
}

#[test]
fn a_partition_that_cannot_be_a_volume_is_named_for_what_it_is() {
    let folder = Folder::default().with_exfat().with_fat();
    folder.partitioned("dos", &[("exfat", ""), ("fat", "type=5")]);
    assert!(folder.usbstack("-i stick.img --partition 2 ls").fails(1).contains("only holds the logical partitions"));
    assert!(folder.usbstack("-i stick.img --partition 3 info").fails(1).contains("no partition 3"));
}

#[test]
fn a_driver_that_is_not_used_is_told_why() {
    let folder = Folder::default().with_fat();
    folder.mirror("kelp", "{ offset = 0, text = 'KELP2' }").mirror("shy", "{ offset = 54, text = 'FAT' }");
    folder.sh("printf KELP1 > kelp.img; truncate -s 8M kelp.img").succeeds();
    let reason = "example:kelp is not used: it was asked about no volume; it takes those with \"KELP2\" at 0";
    assert!(folder.usbstack("-i kelp.img --driver kelp.wasm ls").fails(1).contains(reason));
    for line in ["-i kelp.img --driver kelp.wasm info", "-i fat.img --driver kelp.wasm ls"] {
        assert!(both(&mut folder.usbstack(line)).1.contains(reason), "{line}");
    }
    let (_, said) = both(&mut folder.usbstack("-i fat.img --driver shy.wasm --set example:shy.fail=refuse ls"));
    assert!(said.contains("example:shy is not used: its signature matched, but it did not take the volume"), "{said}");
}

#[test]
fn a_trap_on_one_volume_does_not_cost_the_others() {
    let folder = Folder::default().with_exfat().with_fat();
    folder.guest("flawed-fs").partitioned("dos", &[("exfat", ""), ("fat", "")]);
    let line =
        "-i stick.img --driver flawed-fs.wasm --set example:flawed.flaw=panics-on-read cp -r --all-volumes ::/ out";
    let said = folder.usbstack(line).fails(134);
    assert!(said.contains("no read today") && said.contains("unit0-partition1"), "{said}");
    folder.sh("diff -r tree out/unit0-partition2/tree").succeeds();
}
