//! The UAS driver against QEMU's `usb-uas`, through libusb and a real kernel.

use std::fs;

use usbstack_testkit::{Run, mkfs, noise, tool};

use crate::lab::Lab;

const UAS: &str = "--dep usbstack:scsi-bot=uas";

/// Sends Ctrl-C to the last background job once it has the device and has read 3 MB more.
const INTERRUPT_MID_COPY: &str = r#"
    until_true test -e "/sys/bus/usb/drivers/usbfs/$USB_LAB_UAS:1.0"
    bytes_read() { read -r _ bytes < "/proc/$!/io"; }
    bytes_read; goal=$((bytes + 3000000))
    while bytes_read && [ "$bytes" -lt "$goal" ]; do sleep 0.05; done
    kill -INT $!
    wait $!
"#;

fn copies_both_ways(speed: &str) {
    let lab = Lab::new(&format!("uas-{speed}"));
    let (old, new) = (noise(1, (6 << 20) + 123), noise(2, (2 << 20) + 45));
    let image = lab.path("a.img");
    mkfs(&image, 64 << 20, &["mkfs.fat", "-F", "32"]);
    fs::write(lab.path("old"), &old).unwrap();
    fs::write(lab.path("new"), &new).unwrap();
    tool("mcopy").arg("-i").args([&image, &lab.path("old")]).arg("::/").succeeds();
    fs::copy(&image, lab.path("warm.img")).unwrap();
    for command in ["cp ::/old warm", "cp new ::/"] {
        lab.usbstack(format!("{UAS} --emulate uas -i warm.img {command}").split(' ')).succeeds();
    }

    let guest = lab.boot(["--uas", "a.img", "--speed", speed]);
    guest.sh(format!("usbstack {UAS} cp ::/old copy && usbstack {UAS} cp new ::/")).succeeds();
    assert!(fs::read(guest.path("copy")).unwrap() == old);
    assert!(!guest.sh("dmesg").succeeds().contains(": reset "), "no command needed recovery");
    // Removing the partial file takes commands after the port reset.
    guest.sh(format!("truncate -s 48M large; usbstack {UAS} cp large ::/ & {INTERRUPT_MID_COPY}")).fails(130);
    // The kernel's own driver gets the device back, and reads what ours wrote.
    let mounted = "until_true mount -t vfat -o ro /dev/sda /mnt && cmp new /mnt/new && ls -A /mnt && umount /mnt";
    assert_eq!(guest.sh(mounted).succeeds(), "new\nold\n");
    assert_eq!(guest.sh("usbstack ls").succeeds(), "new\nold\n", "a drive that has only UAS gets it unasked");
    tool("fsck.fat").arg("-n").arg(&image).succeeds();
}

#[test]
fn qemus_uas_is_read_and_written_at_high_speed() {
    copies_both_ways("high");
}

#[test]
fn qemus_uas_is_read_and_written_with_streams() {
    copies_both_ways("super");
}
