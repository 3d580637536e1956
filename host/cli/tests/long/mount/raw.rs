//! `mount --raw`, under The Sleuth Kit.

use usbstack_testkit::Run;

use crate::common::mount::{FAT16, Stick};

#[test]
fn fls_lists_a_deleted_file_and_icat_brings_it_back() {
    let stick = Stick::new(&FAT16);
    stick.usbstack("format -y --table mbr -t fat16").succeeds();
    stick.sh("seq 10000 >secret.txt; mcopy -i stick.img@@1M secret.txt ::/gone-for-good.txt; mdel -i stick.img@@1M ::/gone*").succeeds();
    let mounted = stick.mount("--raw");
    let script = r#"test "$(ls mnt | xargs)" = 'unit0-partition1.img unit0.img'
        cmp mnt/unit0.img stick.img; cmp -i 0:1048576 mnt/unit0-partition1.img stick.img
        fls -o 2048 mnt/unit0.img | grep -q gone-for-good
        inode=$(fls -d mnt/unit0-partition1.img | sed -n 's/.* \([0-9]*\):\tgone-for-good.txt/\1/p')
        icat mnt/unit0-partition1.img $inode | cmp - secret.txt
        refused dd if=secret.txt of=mnt/unit0.img conv=notrunc"#;
    stick.sh(script).succeeds();
    mounted.signal(&["INT"]);
    mounted.exits(0);
}

#[test]
fn a_unit_whose_table_is_unreadable_is_still_shown() {
    let stick = Stick::new(&FAT16);
    let mounted = stick.mount("--raw --fault bad-sector=0");
    stick
        .sh("test $(ls mnt) = unit0.img; cmp -i 65536 mnt/unit0.img stick.img; refused head -c1 mnt/unit0.img")
        .succeeds();
    assert!(stick.log().contains("the partitions of unit0.img"), "{}", stick.log());
    mounted.signal(&["INT"]);
    mounted.exits(0);
}
