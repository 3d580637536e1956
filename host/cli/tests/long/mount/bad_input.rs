use std::process::Command;

use usbstack_testkit::{Run, tool};

use crate::common::mount::{EXFAT, Format, Stick};

fn is_refused(command: &mut Command, cause: &str) {
    let message = command.fails(1);
    assert!(message.contains(cause) && message.lines().count() == 1, "{message}");
}

#[test]
fn a_mount_point_must_be_a_folder() {
    let stick = Stick::new(&EXFAT);
    is_refused(&mut stick.usbstack("mount missing"), "cannot mount at missing: no such folder");
    is_refused(&mut stick.usbstack("mount stick.img"), "it is not a folder");
}

#[test]
fn a_system_without_fuse_is_named() {
    let stick = Stick::new(&EXFAT);
    // An empty /dev, which only this command sees.
    let mut command = tool("unshare");
    command.args(["-rm", "sh", "-c", r#"mount -t tmpfs none /dev && exec "$0" mount "$1""#]);
    is_refused(command.arg(stick.usbstack("").get_program()).arg(stick.path("mnt")), "there is no /dev/fuse");
}

#[test]
fn a_dirty_volume_mounts_only_for_reading() {
    let stick = Stick::new(&EXFAT);
    // VolumeDirty, in the boot sector's VolumeFlags.
    stick.sh(r"printf '\2' | dd of=stick.img bs=1 seek=106 conv=notrunc").succeeds();
    is_refused(&mut stick.usbstack("mount mnt --write"), "usbstack repair");
    let mounted = stick.mount("");
    assert!(stick.log().contains("dirty"));
    mounted.signal(&["INT"]);
    mounted.exits(0);
}

#[test]
fn a_stick_without_a_volume_is_named() {
    let stick = Stick::new(&Format { mkfs: &["mkfs.minix"], ..EXFAT });
    is_refused(&mut stick.usbstack("mount mnt"), "Minix");
}

#[test]
fn a_driver_that_gives_too_much_is_an_io_error() {
    let stick = Stick::new(&EXFAT);
    stick.sh("printf three >odd; printf four >even").succeeds();
    stick.usbstack("cp odd even ::/").succeeds();
    let mounted = stick.mount(&format!("--dep usbstack:exfat={}", usbstack_test_artifacts::path("overlong")));
    assert_eq!(stick.sh("cat mnt/even").succeeds(), "four");
    assert!(stick.sh("cat mnt/odd").fails(1).contains("Input/output error"));
    mounted.end();
    assert!(stick.log().contains("odd: a driver gave 6 bytes for a read of 5"), "{}", stick.log());
}
