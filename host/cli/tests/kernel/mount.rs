//! `usbstack mount` through libusb, by a user who is not root, on a stick that is really unplugged.

use std::fs;

use usbstack_testkit::{Run, mkfs, tool};

use crate::lab::{Lab, OneBoot};

const VOLUME_FLAGS: usize = 106;
const VOLUME_DIRTY: u8 = 2;

/// The user works in /run/user, with a copy of the command and its cache.
const FUNCTIONS: &str = r#"
cd /run/user
as_user() { USBSTACK_CACHE=/run/user/cache setpriv --reuid nobody --regid nogroup --clear-groups "$@"; }
start() {
    chmod 666 /dev/fuse /dev/bus/usb/*/*
    : >log
    as_user ./usbstack mount mnt --bus-id "$@" 2>>log &
    until grep -q . log; do sleep 0.5; done
    grep -q Ctrl-C log || { cat log >&2; return 1; }
}
"#;

static GUEST: OneBoot = OneBoot::new(|| {
    let lab = Lab::new("mount");
    for image in ["qemu.img", "gadget.img"] {
        mkfs(&lab.path(image), 64 << 20, &["mkfs.exfat"]);
    }
    fs::write(lab.path("everyday.sh"), include_str!("../common/everyday.sh")).unwrap();
    // These compile the stacks that a mount needs. The second then refuses the volume, which is marked dirty.
    lab.usbstack(["-i", "qemu.img", "info"]).succeeds();
    let mut dirty = fs::read(lab.path("qemu.img")).unwrap();
    dirty[VOLUME_FLAGS] |= VOLUME_DIRTY;
    fs::write(lab.path("dirty.img"), dirty).unwrap();
    lab.usbstack(["-i", "dirty.img", "mount", ".", "--write"]).fails(1);
    let guest = lab.boot(["--stick", "qemu.img", "--gadget-stick", "gadget.img"]);
    let home = r#"mkdir -p /run/user/mnt
        cp -r "$(command -v usbstack)" "$USBSTACK_CACHE" everyday.sh /run/user
        chown -R nobody /run/user"#;
    guest.sh(home).succeeds();
    guest
});

fn sh(script: &str) -> String {
    GUEST.lock().sh(format!("{FUNCTIONS}{script}")).succeeds()
}

#[test]
fn a_user_copies_files_that_the_kernel_sees_only_afterwards() {
    sh(r#"bindings() { dmesg | grep -c "usb-storage $USB_LAB_STICK:1.0: USB Mass Storage device detected"; }
        before=$(bindings)
        start "$USB_LAB_STICK" --write
        as_user bash everyday.sh
        test "$(bindings)" = "$before"
        until_true as_user fusermount3 -u mnt
        wait $!
        until_true compgen -G "/sys/bus/usb/devices/$USB_LAB_STICK:1.0/host*/target*/*/block/*/dev"
        disk=$(basename /sys/bus/usb/devices/"$USB_LAB_STICK":1.0/host*/target*/*/block/*)
        until_true mount -t exfat -o ro "/dev/$disk" /mnt
        diff -r source /mnt/rsync
        umount /mnt"#);
    tool("fsck.exfat").arg("-n").arg(GUEST.lock().path("qemu.img")).succeeds();
}

#[test]
fn an_unplug_gives_io_errors_and_a_write_protected_stick_is_refused() {
    let said = sh(r#"start "$USB_LAB_GADGET_STICK" --write
        usb-unplug gadget-stick
        as_user dd if=/dev/zero of=mnt/file bs=1M count=4 2>&1 && exit 1
        wait $! && exit 1
        grep " $PWD/mnt " /proc/mounts && exit 1
        unit=/sys/kernel/config/usb_gadget/gadget-stick/functions/mass_storage.0/lun.0
        echo >$unit/file; echo 1 >$unit/ro; echo /dev/vda >$unit/file
        usb-plug gadget-stick
        until_true compgen -G "/sys/bus/usb/devices/$USB_LAB_GADGET_STICK:1.0/host*/target*/*/block/*/dev"
        start "$USB_LAB_GADGET_STICK" --write && exit 1
        cat log"#);
    assert!(said.contains("Input/output error") && said.contains("write-protected"), "{said}");
}

#[test]
fn a_user_without_access_to_fuse_is_told() {
    let said = sh(r#"chmod 666 /dev/bus/usb/*/*; chmod 600 /dev/fuse
        as_user ./usbstack mount mnt --bus-id "$USB_LAB_STICK" 2>&1 || test $? = 1"#);
    assert!(said.contains("access to /dev/fuse") && said.lines().count() == 1, "{said}");
}
