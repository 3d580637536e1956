//! Captures that Linux's usbmon and tcpdump made, replayed as they are and as Wireshark's editcap converts them.

use std::fs;

use usbstack_emulator::pad::REPORT_DESCRIPTOR;
use usbstack_native_tests::input::triggers;
use usbstack_testkit::{Run, mkfs, tool};

use crate::lab::{Guest, Lab, OneBoot};

static GUEST: OneBoot = OneBoot::new(|| {
    let lab = Lab::new("replay");
    fs::write(lab.path("pad.descriptor"), REPORT_DESCRIPTOR).unwrap();
    mkfs(&lab.path("stick.img"), 16 << 20, &["mkfs.exfat"]);
    lab.usbstack(["-i", "stick.img", "cp", "pad.descriptor", "::/"]).succeeds();
    lab.usbstack(["-i", "stick.img", "ls"]).succeeds();
    lab.usbstack(["--emulate", "gamepad-brief", "gamepad", "--no-wait"]).fails(3);
    lab.boot(["--stick", "stick.img", "--hid", "pad.descriptor", "--hid-id", "18d1:9400"])
});

/// Runs `script` while tcpdump records the bus of `device` in NAME.pcap, and gives what it printed.
fn recording(guest: &Guest, device: &str, name: &str, script: &str) -> String {
    let script = format!(
        r#"
        modprobe -d /run/usb-lab usbmon
        device=/sys/bus/usb/devices/{device}
        # The kernel's own driver would add its traffic when it got the device back.
        echo 0 >/sys/bus/usb/drivers_autoprobe
        echo {device}:1.0 >$device:1.0/driver/unbind
        tcpdump -Z root -U -i usbmon$(cat $device/busnum) -w /run/{name}.pcap 2>/run/{name}.log & recorder=$!
        until_true grep -q listening /run/{name}.log
        {script}
        sleep 2; kill $recorder; wait $recorder
        cp /run/{name}.pcap ."#
    );
    let printed = guest.sh(&script).succeeds();
    tool("editcap")
        .args(["-F", "pcapng"])
        .args(["pcap", "pcapng"].map(|kind| guest.path(format!("{name}.{kind}"))))
        .succeeds();
    printed
}

#[test]
fn a_capture_of_ls_on_qemus_stick_gives_the_same_listing() {
    let guest = GUEST.lock();
    guest.sh("until_true test -b /dev/sda").succeeds();
    let listing = recording(&guest, "$USB_LAB_STICK", "ls", "usbstack --capture own.pcap ls -l");
    assert!(listing.contains("pad.descriptor"), "{listing}");
    for file in ["own.pcap", "ls.pcap", "ls.pcapng"] {
        assert_eq!(guest.usbstack(["--replay", file, "ls", "-l"]).succeeds(), listing, "{file}");
    }
}

#[test]
fn a_capture_of_a_pad_gives_the_same_events() {
    let guest = GUEST.lock();
    let travels = [0x10, 0x80, 0xff];
    travels.iter().for_each(|&travel| fs::write(guest.path(format!("report-{travel}")), triggers(travel, 0)).unwrap());
    let script = r#"
        has() { [ "$(grep -c "$1" /run/events)" = "$2" ]; }
        usbstack gamepad --json --no-wait >/run/events & pad=$!
        until_true has '"connected"' 1
        for report in report-*; do cat $report >/dev/hidg0; done
        until_true has '"state"' 3
        usb-unplug hid
        wait $pad || cat /run/events"#;
    let events = recording(&guest, "$USB_LAB_HID", "pad", script);
    assert_eq!(events.lines().count(), travels.len() + 2, "{events}");
    for file in ["pad.pcap", "pad.pcapng"] {
        let output = guest.usbstack(["--replay", file, "gamepad", "--json", "--no-wait"]).output().unwrap();
        assert_eq!((output.status.code(), str::from_utf8(&output.stdout).unwrap()), (Some(3), &*events), "{output:?}");
    }
}
