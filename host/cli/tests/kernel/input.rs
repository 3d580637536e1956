//! The gamepad and serial commands through libusb, on Linux's own gadgets.

use std::fs;

use usbstack_emulator::pad::REPORT_DESCRIPTOR;
use usbstack_native_tests::input::triggers;
use usbstack_testkit::{Run, noise};

use crate::lab::{Lab, OneBoot};

static GUEST: OneBoot = OneBoot::new(|| {
    let lab = Lab::new("input");
    fs::write(lab.path("pad.descriptor"), REPORT_DESCRIPTOR).unwrap();
    lab.usbstack(["--emulate", "gamepad-brief", "gamepad", "--no-wait"]).fails(3);
    lab.usbstack(["--emulate", "serial", "serial", "--linger", "0"]).succeeds();
    lab.boot(["--kbd", "--acm", "--hid", "pad.descriptor", "--hid-id", "18d1:9400"])
});

#[test]
fn a_hid_gadget_is_read_rumbles_and_is_picked_up_after_a_replug() {
    let guest = GUEST.lock();
    fs::write(guest.path("pulled"), triggers(255, 0x80)).unwrap();
    fs::write(guest.path("touched"), triggers(0x10, 0)).unwrap();
    let script = r#"
        has() { [ "$(grep -c "$1" /run/events)" = "$2" ]; }
        output() { timeout 60 dd bs=64 count=1 status=none <&3 | od -An -tx1; }
        usbstack gamepad --json --rumble >/run/events & pad=$!
        until_true has '"connected"' 1
        exec 3<>/dev/hidg0; cat pulled >&3; output; exec 3>&-
        usb-unplug hid
        until_true has '"disconnected"' 1
        usb-plug hid
        until_true has '"connected"' 2
        exec 3<>/dev/hidg0; cat touched >&3; output
        kill -TERM $pad; output
        wait $pad || echo "exit $?"
        basename "$(readlink /sys/bus/usb/devices/$USB_LAB_HID:1.0/driver)"
        cat /run/events"#;
    let connected = r#"{"event":"connected","id":"18d1:9400","name":"hid","rumble":true}"#;
    let state = r#"{"event":"state","buttons":[],"left_stick":[0,0],"right_stick":[0,0]"#;
    let expected = [
        " 05 ff ff 88 88",
        " 05 11 11 00 00",
        " 05 00 00 00 00",
        "exit 130",
        "usbhid",
        connected,
        &format!(r#"{state},"left_trigger":65535,"right_trigger":32896}}"#),
        r#"{"event":"disconnected"}"#,
        connected,
        &format!(r#"{state},"left_trigger":4112,"right_trigger":0}}"#),
    ];
    assert_eq!(guest.sh(script).succeeds().lines().collect::<Vec<_>>(), expected);
}

#[test]
fn a_keyboard_keeps_its_driver_even_when_it_is_named() {
    let guest = GUEST.lock();
    // A driver that was detached and attached again would make an input device with a new number.
    let input_device = || guest.sh("ls -d /sys/bus/usb/devices/$USB_LAB_KBD:1.0/*/input/input*").succeeds();
    let before = input_device();
    assert!(guest.sh("usbstack gamepad --bus-id $USB_LAB_KBD").fails(1).ends_with("a mouse, not a gamepad\n"));
    assert!(guest.sh("usbstack gamepad --deny 18d1:9400 --no-wait").fails(3).starts_with("usbstack: found no gamepad"));
    assert_eq!(input_device(), before);
}

#[test]
fn bytes_cross_an_acm_gadget_both_ways_at_once_while_its_reader_stalls() {
    const PIECES: usize = 8;
    const PIECE: usize = 64 << 10;
    let guest = GUEST.lock();
    let (down, up) = (noise(1, PIECES * PIECE), noise(2, PIECES * PIECE));
    fs::write(guest.path("down"), &down).unwrap();
    fs::write(guest.path("up"), &up).unwrap();
    let script = format!(
        r#"
        exec 3<>/dev/ttyGS0; stty raw -echo <&3
        usbstack serial --linger inf <down >/run/up & port=$!
        piece() {{ timeout 120 dd bs={PIECE} count=1 iflag=fullblock status=none <&3; }}
        piece >/run/down
        cat up >&3 &
        for _ in $(seq 2 {PIECES}); do sleep 0.3; piece >>/run/down; done
        all_up() {{ [ "$(stat -c %s /run/up)" -ge {length} ]; }}
        until_true all_up
        kill -TERM $port; wait $port || echo "exit $?"
        cp /run/up up.received; cp /run/down down.received
        basename "$(readlink /sys/bus/usb/devices/$USB_LAB_ACM:1.0/driver)""#,
        length = up.len()
    );
    assert_eq!(guest.sh(script).succeeds(), "exit 130\ncdc_acm\n");
    assert!(fs::read(guest.path("down.received")).unwrap() == down);
    assert!(fs::read(guest.path("up.received")).unwrap() == up);
}
