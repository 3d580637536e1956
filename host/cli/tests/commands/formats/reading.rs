use usbstack_testkit::Run;

use super::ext4;
use crate::common::Desk;

#[test]
fn each_format_reads_and_says_that_it_is_read_only() {
    let makers = [
        ("NTFS", "mkntfs -qFf stick.img 2>/dev/null; ntfscp -q stick.img t/notes.txt notes.txt"),
        ("ext3", "mke2fs -qF -t ext3 -d t stick.img"),
        ("ISO 9660", "genisoimage -quiet -o stick.img t"),
        ("UDF", "genisoimage -quiet -udf -o stick.img t"),
    ];
    for (format, maker) in makers {
        let desk = Desk::new(8 << 20, &["true"]);
        desk.sh(&format!("mkdir t; seq 50000 >t/notes.txt; {maker}; cp stick.img before"));
        desk.sh(&format!("$USBSTACK cat ::/notes.txt | cmp - t/notes.txt; $USBSTACK info | grep -q '{format}'"));
        for write in [&["rm", "::/notes.txt"][..], &["cp", "t/notes.txt", "::/new"]] {
            assert!(desk.refusal(write).contains(&format!("{format} is read-only")), "{}", desk.refusal(write));
        }
        desk.sh("cmp stick.img before");
    }
}

#[test]
fn a_pending_journal_is_replayed_without_a_write() {
    let desk = ext4("printf %1024s old >file; printf %1024s stays >revoked");
    let blocks = "at() { debugfs -R \"bmap $1 0\" stick.img 2>/dev/null; }; a=$(at file); b=$(at revoked)";
    let journal = "jo -c\\njw -b $a,$b new\\njw -r $b\\njw -b $a -c uncommitted\\njc\\n";
    desk.sh(&format!(
        "{blocks}; printf '\\xc0\\x3b\\x39\\x98%1020s%1024s' new gone >new; printf %1024s never >uncommitted
        printf \"{journal}\" | debugfs -w -f - stick.img >/dev/null 2>&1; cp stick.img before
        $USBSTACK cat ::/file ::/revoked >read 2>told; cmp stick.img before; grep -q 'replayed in memory' told
        cat <(head -c 1024 new) t/revoked | cmp - read"
    ));
}

#[test]
fn an_unknown_feature_and_a_missing_compression_are_named() {
    let desk = ext4("seq 99999 >file");
    desk.sh("debugfs -w -R 'feature FEATURE_I30' stick.img >/dev/null 2>&1");
    assert!(desk.refusal(&["ls"]).contains("ext feature 0x40000000 is not supported"));
    desk.sh("rm stick.img; xorriso -outdev stick.img -map t / -set_filter_r --zisofs / -- 2>/dev/null");
    assert_eq!(desk.refusal(&["cat", "::/file"]), "::/file: zisofs compression is not supported");
}

#[test]
fn a_damaged_inode_or_folder_costs_only_itself() {
    let desk = ext4("mkdir folder; echo 1 >folder/lost; echo 2 >bad; echo 3 >good");
    desk.sh(
        "printf 'zap_block -f folder -o 30 -l 1 -p 88 0\\nsif bad checksum 1\\nclri bad\\n' | debugfs -w -f - stick.img >/dev/null 2>&1",
    );
    let told = desk.stick(&["cp", "-r", "::/", "out"]).fails(1);
    assert!(
        told.contains("::/folder: the volume is damaged") && told.contains("::/: bad: the volume is damaged"),
        "{told}"
    );
    assert_eq!(desk.sh("find out -type f -exec cat {} +"), "3\n");
    assert!(desk.refusal(&["cat", "::/folder/lost"]).contains("damaged"));
}

#[test]
fn streams_are_pointed_out_and_read_by_name() {
    let desk = Desk::new(8 << 20, &["mkntfs", "-qFf"]);
    desk.sh("echo own >a; seq 9000 >b; ntfscp -q stick.img a Report.txt; ntfscp -q -N hidden stick.img b Report.txt");
    assert!(desk.stick(&["ls", "-l"]).succeeds().ends_with(" Report.txt:hidden\n"));
    desk.sh("$USBSTACK ls --json | jq -e '.streams == [{name: \"hidden\", size: 43893}]'");
    desk.sh("$USBSTACK cat ::/report.TXT:hidden | cmp - b; $USBSTACK cp -r ::/ out 2>told; cmp a out/Report.txt");
    desk.sh("grep -q 'warning: .*::/Report.txt:hidden' told");
}

#[test]
fn a_leftover_iso_signature_does_not_hide_the_volume_that_replaced_it() {
    let desk = Desk::new(8 << 20, &["mkfs.fat", "-R", "128"]);
    desk.sh("mkdir t; echo old >t/old; genisoimage -quiet -o old.iso t; mcopy -i stick.img t/old ::/new");
    desk.sh("dd if=old.iso of=stick.img bs=2K skip=16 seek=16 count=16 conv=notrunc status=none");
    assert_eq!(desk.stick(&["ls"]).succeeds(), "new\n");
}

#[test]
fn zeros_in_an_iso_folder_and_an_image_that_is_cut_short_are_told() {
    let desk = ext4("touch {100..199}; touch -d 1968-01-01 old");
    assert!(
        desk.sh("$USBSTACK cp ::/old old 2>&1; stat -c %Y old").ends_with("before 1970, which a copy's cannot be\n0\n")
    );
    desk.sh("truncate -s 12M stick.img; $USBSTACK ls 2>&1 >/dev/null | grep -q 'cut short'; genisoimage -quiet -R -o whole t");
    let root = desk.sh("od -An -tu4 -j32926 -N4 whole").trim().parse::<u64>().unwrap();
    for sector in 4 * root + 2..4 * root + 12 {
        desk.sh(&format!(
            "cp whole stick.img; dd if=/dev/zero of=stick.img seek={sector} count=1 conv=notrunc status=none"
        ));
        assert!(desk.stick(&["ls"]).fails(1).contains("damaged"), "{sector}");
    }
}

#[test]
fn all_volumes_names_a_system_partition_that_cannot_be_read() {
    let desk = ext4("echo x >x");
    desk.sh("mv stick.img ext; truncate -s 24M stick.img; printf '2048,32768,83\\n34816,,ef\\n' | sfdisk -q stick.img
        dd if=ext of=stick.img bs=1M seek=1 conv=notrunc status=none");
    assert!(desk.stick(&["cp", "-r", "--all-volumes", "::/", "out"]).fails(1).contains("unit0-partition2: not copied"));
    assert_eq!(desk.read("out/unit0-partition1/x"), b"x\n");
}

#[test]
fn a_link_that_genisoimage_left_out_of_udf_draws_a_warning_and_is_on_the_iso_side() {
    let desk = Desk::new(8 << 20, &["true"]);
    desk.sh("mkdir t; echo text >t/file; touch t/empty; genisoimage -quiet -udf -o stick.img t
        $USBSTACK ls 2>told; test ! -s told
        ln -s file t/link; genisoimage -quiet -R -udf -o stick.img t
        $USBSTACK ls 2>told; test $(grep -c 'may be a link' told) = 1
        $USBSTACK compose | sed s/udf/iso9660/g >iso.wac; $USBSTACK --stack iso.wac ls -l | grep -q 'link -> file'");
}
