//! `flash`, `dump` and `format --table` through libusb, with Linux reading the stick afterwards.

use usbstack_testkit::{Run, bash, mkfs};

use crate::lab::Lab;

const HYBRID_ISO: &str = "mkdir tree; head -c 5000000 /dev/urandom >tree/system; mkfs.fat -C boot.img 4096
    echo loader >loader; mcopy -i boot.img loader ::/
    xorriso -as mkisofs -append_partition 2 0xef boot.img -e --interval:appended_partition_2:all:: -no-emul-boot -o hybrid.iso tree
    xz -0k hybrid.iso";

const SCRIPT: &str = r#"
    disk() { basename /sys/bus/usb/devices/"$USB_LAB_STICK":1.0/host*/target*/*/block/*; }
    mount_partition() { mount -t $2 /dev/$(disk)$1 /mnt; }
    usbstack flash -y hybrid.iso.xz
    until_true mount_partition 2 vfat; cmp loader /mnt/loader; umount /mnt
    cmp -n $(wc -c <hybrid.iso) hybrid.iso /dev/$(disk)
    linux=$(sha256sum </dev/$(disk))
    test "$(usbstack dump - 2>&1 >/dev/null)" = "$linux"
    for new in 'mbr fat vfat' 'gpt exfat exfat'; do
        set -- $new
        usbstack format -y --table $1 -t $2
        until_true mount_partition 1 $3; test ! -e /dev/$(disk)2; test -z "$(ls /mnt)"; cp loader /mnt; umount /mnt
        usbstack cat ::/loader | cmp - loader
    done"#;

#[test]
fn linux_finds_the_hybrid_iso_that_was_flashed_and_mounts_each_new_table() {
    let lab = Lab::new("whole-stick");
    ["stick.img", "warm.img"].iter().for_each(|image| mkfs(&lab.path(image), 24 << 20, &["mkfs.exfat"]));
    bash(HYBRID_ISO).current_dir(lab.path("")).succeeds();
    // These compile the stacks, which takes long in the guest.
    for words in
        ["flash -y hybrid.iso", "dump warm.out", "format -y --table mbr -t fat", "ls", "format -y --table gpt", "ls"]
    {
        lab.usbstack(["-i", "warm.img"].into_iter().chain(words.split(' '))).succeeds();
    }
    lab.boot(["--stick", "stick.img"]).sh(SCRIPT).succeeds();
}
