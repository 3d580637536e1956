//! Who may open what, and each recipe in docs/devices.md.

use usbstack_testkit::Run;

use super::giving_back::HOLD;
use super::{GADGET_STICK, GUEST, QEMU_STICK, sh};

const LISTING: &str = "even\nfiles\nlarge\nodd\n";

fn assert_one_line(message: &str, words: &[&str]) {
    assert!(message.lines().count() == 1 && words.iter().all(|word| message.contains(word)), "{message}");
}

#[test]
fn no_stick_and_several_sticks_each_get_one_line() {
    let guest = GUEST.lock();
    assert_one_line(&sh(&guest, "usbstack ls --bus-id $USB_LAB_KBD").fails(1), &["found no stick"]);
    assert_one_line(&sh(&guest, "usbstack ls").fails(1), &["several sticks", "46f4:0001", "1d6b:0104", "--bus-id"]);
}

#[test]
fn permission_is_denied_until_the_udev_rule_is_installed() {
    let guest = GUEST.lock();
    let denied = || {
        let message = sh(&guest, "as_nobody nogroup ls -d 46f4:0001").fails(1);
        assert_one_line(&message, &["cannot open 46f4:0001: permission denied", "docs/devices.md"]);
    };
    denied();
    let install = format!(
        "install -Dt /run/udev/rules.d '{}/../../packaging/70-usbstack.rules'
        udevadm control --reload
        udevadm trigger --settle --subsystem-match=usb
        for device in $USB_LAB_{{STICK,UAS,COMPOSITE,KBD,AUDIO,LOOPBACK}}; do
            echo $(stat -c %G /dev/$(udevadm info -q name $devices/$device)) \
                $(udevadm info -q property $devices/$device | grep -om 1 uaccess)
        done",
        env!("CARGO_MANIFEST_DIR")
    );
    assert_eq!(sh(&guest, &install).succeeds(), "plugdev uaccess\n".repeat(3) + &"root\n".repeat(3));
    assert_eq!(sh(&guest, "as_nobody plugdev ls -d 46f4:0001").succeeds(), LISTING);
    denied();
}

#[test]
fn class_grant_reaches_only_its_interface_of_a_composite_device() {
    // Interfaces 0 and 1 are the serial port, and 2 is the card reader.
    let steps = [
        ("open", "ok"),
        ("detach 0", "access"),
        ("claim 1", "access"),
        ("move bulk 0x81 512 100", "access"),
        ("request 0x21 0x22 3 0", "access"),
        ("reset", "access"),
        ("unconfigure", "access"),
        ("detach 2", "ok"),
        ("claim 2", "ok"),
        ("request 0xa1 0xfe 0 2 1", "1 bytes"),
    ];
    let script = format!(
        "usbstack run --allow class=mass-storage --bus-id $USB_LAB_COMPOSITE probe.wasm {}
        for interface in 0 1 2; do driver $USB_LAB_COMPOSITE $interface; done
        usbstack run --allow class=hid probe.wasm list",
        steps.map(|(step, _)| format!("'{step}'")).join(" ")
    );
    let results = steps.map(|(_, result)| result).join("\n");
    assert_eq!(sh(&GUEST.lock(), &script).succeeds(), format!("{results}\ncdc_acm\ncdc_acm\nusb-storage\n0001\n"));
}

#[test]
fn mounted_stick_is_left_alone() {
    let script = format!(
        "mount_stick {QEMU_STICK}; trap 'cmp {{tree,/mnt}}/odd && umount /mnt' EXIT
        usbstack ls --bus-id {QEMU_STICK}"
    );
    assert_one_line(&sh(&GUEST.lock(), &script).fails(1), &["cannot open 46f4:0001: in use", "unmount"]);
}

#[test]
fn stick_that_another_run_holds_is_in_use() {
    let script =
        format!("{HOLD}; trap 'cat <&3 | cmp -i 0:1 - tree/large; wait' EXIT; usbstack ls --bus-id {GADGET_STICK}");
    assert_one_line(&sh(&GUEST.lock(), &script).fails(1), &["cannot open 1d6b:0104: in use"]);
}

#[test]
fn quirk_keeps_both_storage_drivers_off_one_model() {
    let script = format!(
        "quirks() {{ echo $1 >/sys/module/usb_storage/parameters/quirks; reprobe {QEMU_STICK}; reprobe $USB_LAB_UAS; }}
        trap quirks EXIT
        quirks 46f4:0001:iu,46f4:0003:iu
        usbstack ls -d 46f4:0001
        driver {QEMU_STICK}; driver $USB_LAB_UAS"
    );
    assert_eq!(sh(&GUEST.lock(), &script).succeeds(), format!("{LISTING}none\nnone\n"));
}

#[test]
fn modprobe_lines_keep_both_storage_drivers_from_loading() {
    let script = format!(
        "printf 'install %s /bin/false\n' usb-storage uas >/run/usbstack.conf
        as_udev_would() {{
            cat $devices/{{{QEMU_STICK},$USB_LAB_UAS}}:1.0/modalias | xargs modprobe -d /run/usb-lab \"$@\" -ab
        }}
        until_true rmmod uas; until_true rmmod usb-storage
        trap 'as_udev_would; echo 0 >/sys/module/usb_storage/parameters/delay_use' EXIT
        as_udev_would -C /run/usbstack.conf || :
        usbstack ls -d 46f4:0001
        driver {QEMU_STICK}; driver $USB_LAB_UAS"
    );
    assert_eq!(sh(&GUEST.lock(), &script).succeeds(), format!("{LISTING}none\nnone\n"));
}

#[test]
fn stick_plugged_in_with_autoprobe_off_is_read_with_no_driver_ever_bound() {
    let script = format!(
        "replug() {{
            echo $1 >/sys/bus/usb/drivers_autoprobe
            usb-unplug gadget-stick; until_true test ! -e $devices/{GADGET_STICK}
            usb-plug gadget-stick; until_true test -e $devices/{GADGET_STICK}/descriptors
        }}
        trap 'replug 1; disk {GADGET_STICK} >/dev/null' EXIT
        replug 0
        usbstack ls --bus-id {GADGET_STICK}
        driver {GADGET_STICK}"
    );
    assert_eq!(sh(&GUEST.lock(), &script).succeeds(), format!("{LISTING}none\n"));
}
