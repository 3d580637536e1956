//! Our client with Linux's server, and Linux's client with our server, on the guest's loopback.

use std::fs;

use usbstack_backend::Backend;
use usbstack_native_tests::conformance::checks::{data, early_end, isochronous, settings};
use usbstack_native_tests::conformance::{Rig, Role};
use usbstack_testkit::{Run, mkfs, noise};
use usbstack_usbip::Remote;

use crate::lab::{Lab, OneBoot};

/// A game pad with eight buttons and one stick.
const PAD: &[u8] = b"\x05\x01\x09\x05\xa1\x01\x05\x09\x19\x01\x29\x08\x15\x00\x25\x01\x75\x01\x95\x08\x81\x02\
    \x05\x01\x09\x30\x09\x31\x15\x81\x25\x7f\x75\x08\x95\x02\x81\x02\xc0";

static GUEST: OneBoot = OneBoot::new(|| {
    let lab = Lab::new("usbip");
    fs::create_dir_all(lab.path("tree/folder")).unwrap();
    fs::write(lab.path("tree/large"), noise(1, 3_000_001)).unwrap();
    fs::write(lab.path("tree/folder/café"), noise(2, 700)).unwrap();
    fs::write(lab.path("pad.bin"), PAD).unwrap();
    for image in ["qemu.img", "gadget.img", "emulated.img"] {
        mkfs(&lab.path(image), 32 << 20, &["mkfs.exfat"]);
    }
    lab.usbstack(["-i", "qemu.img", "ls"]).succeeds();
    lab.usbstack(["--emulate", "gamepad-brief", "gamepad", "--no-wait"]).fails(3);
    let devices =
        "--usbip --stick qemu.img --gadget-stick gadget.img --hid pad.bin --hid-id 1209:0005 --loopback --audio";
    let guest = lab.boot(devices.split(' '));
    // Linux's own driver fills every stick.
    let fill = r#"
        for disk in /dev/sda /dev/sdb $(losetup -f --show emulated.img); do
            mount -t exfat "$disk" /mnt; cp -r tree /mnt; umount /mnt
        done
        losetup -D
        usbipd -4 -D >/dev/null 2>&1
        until_true usbip list -r 127.0.0.1"#;
    guest.sh(fill).succeeds();
    guest
});

/// Runs `script` while Linux exports `$id`, and then gives the device back to its own driver.
fn exported_by_linux(device: &str, script: &str) -> String {
    let prelude = format!("id=$USB_LAB_{device}; usbip bind -b $id >&2; trap 'usbip unbind -b $id >&2' EXIT");
    GUEST.lock().sh(format!("{prelude}\n{script}")).succeeds()
}

#[test]
fn our_client_reads_sticks_that_usbipd_exports() {
    for device in ["STICK", "GADGET_STICK"] {
        // Twice, since Linux resets the device in between.
        let script = "for out in $id-first $id-second; do usbstack --remote 127.0.0.1 cp -r ::/tree $out; diff -r tree $out; done";
        exported_by_linux(device, script);
    }
}

#[test]
fn our_client_reads_a_gamepad_that_usbipd_exports() {
    let script = r#"
        usbstack --remote 127.0.0.1 -d 1209:0005 gamepad --json --no-wait >pad.json &
        until_true grep -q '"connected"' pad.json
        printf '\x01\x7f\x00' >/dev/hidg0
        until_true grep -q '"state"' pad.json
        kill -INT $!; wait $! || true
        cat pad.json"#;
    let lines = exported_by_linux("HID", script);
    assert!(lines.contains(r#""id":"1209:0005""#), "{lines}");
    assert!(lines.contains(r#""buttons":["south"],"left_stick":[32767,0]"#), "{lines}");
}

/// Linux's server, with the device that a check needs.
struct Usbipd(Remote);

impl Rig for Usbipd {
    fn backend(&self) -> &dyn Backend {
        &self.0
    }

    fn bus_id(&self, role: Role) -> String {
        std::env::var(if role == Role::Isochronous { "USB_LAB_AUDIO" } else { "USB_LAB_LOOPBACK" }).unwrap()
    }

    fn set_loopback_plugged(&self, _: bool) {
        unreachable!("none of the chosen checks unplugs");
    }
}

/// The conformance checks whose messages only Linux can vouch for. It runs itself again inside the guest.
#[test]
fn usbipd_takes_our_unlinks_changes_and_isochronous_packets() {
    if std::env::var_os("USB_LAB_AUDIO").is_none() {
        let (this, name) = (std::env::current_exe().unwrap(), "usbipd_takes_our_unlinks");
        let script = format!("usbip bind -b $USB_LAB_AUDIO; {this:?} {name}; usbip unbind -b $USB_LAB_AUDIO");
        return assert!(exported_by_linux("LOOPBACK", &script).contains(" 1 passed"));
    }
    let rig = Usbipd(Remote::connect("127.0.0.1").unwrap());
    data::bulk_transfers_in_flight_finish_in_order(&rig);
    data::stall_fails_transfers_until_it_is_cleared(&rig);
    early_end::queued_transfer_times_out_alone_and_unpolled(&rig);
    settings::configuration_can_be_unset_and_set(&rig);
    settings::reset_cancels_transfers_and_keeps_the_handle(&rig);
    isochronous::alternate_setting_opens_isochronous_out(&rig);
}

/// Runs `script` on /mnt while Linux's vhci has the stick that `serve` exports with these flags.
fn mounted_through_vhci(flags: &str, script: &str) {
    let whole = format!(
        r#"
        rm -f served
        usbstack serve --listen 127.0.0.1:3241 {flags} >served 2>serve.log &
        trap 'kill $!; wait $!; cat serve.log >&2' EXIT
        until_true test -s served
        usbip --tcp-port 3241 attach -r 127.0.0.1 -b $(awk '{{ print $NF }}' served)
        disk() {{ ls /sys/devices/platform/vhci_hcd.0/usb*/*/*/host*/target*/*/block; }}
        mount_it() {{ mount -t exfat /dev/$(disk) /mnt; }}
        until_true mount_it
        {script}
        umount /mnt
        usbip detach -p $(usbip port | sed -n 's/^Port \([0-9]*\).*/\1/p')
        until_true grep -q released serve.log"#
    );
    GUEST.lock().sh(whole).succeeds();
}

#[test]
fn vhci_mounts_our_emulated_stick_at_both_speeds() {
    for speed in ["high", "super"] {
        let script = format!("diff -r tree /mnt/tree; cp tree/large /mnt/{speed}");
        mounted_through_vhci(&format!("-i emulated.img --stick-speed {speed}"), &script);
        let guest = GUEST.lock();
        guest.usbstack(["-i", "emulated.img", "cp", &format!("::/{speed}"), speed]).succeeds();
        assert!(fs::read(guest.path(speed)).unwrap() == fs::read(guest.path("tree/large")).unwrap());
    }
}

#[test]
fn vhci_mounts_a_real_stick_that_we_serve() {
    mounted_through_vhci("--bus-id $USB_LAB_GADGET_STICK", "diff -r tree /mnt/tree");
    let driver = "until_true readlink /sys/bus/usb/devices/$USB_LAB_GADGET_STICK:1.0/driver";
    assert!(GUEST.lock().sh(driver).succeeds().ends_with("/usb-storage\n"));
}
