//! Pads, serial ports, USB/IP and captures.

use std::process::Command;

use usbstack_testkit::{Run, Running, noise};

use crate::common::Desk;
use crate::{on_stick, sh, there};

/// The server, and its address.
fn serving(mut command: Command) -> (Running, String) {
    let server = Running::start(command.args(["serve", "--listen", "127.0.0.1:0"]));
    let address = server.line().split(' ').nth(2).unwrap().into();
    (server, address)
}

fn events(mut command: Command) -> String {
    let output = command.args(["gamepad", "--json", "--no-wait"]).output().unwrap();
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(3), ""));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_gamepad_gives_the_same_events_as_on_linux() {
    let desk = Desk::exfat();
    let expected = events(desk.usbstack(&["--emulate", "gamepad-brief", "--capture", "pad.pcap"]));
    assert_eq!(expected.lines().count(), 10);
    assert_eq!(events(there(&desk, &["--emulate", "gamepad-brief"])), expected);
    assert_eq!(events(there(&desk, &["--replay", "pad.pcap"])), expected);
}

#[test]
fn a_serial_port_echoes_every_byte() {
    let desk = Desk::exfat();
    desk.write("data", &noise(1, 100_000));
    sh(&desk, "there --emulate ft232r serial <data | cmp - data");
}

fn copy_both_ways(desk: &Desk, server: Command, client: impl Fn(&[&str]) -> Command) {
    desk.write("file", &noise(1, 3_000_000));
    let (_server, address) = serving(server);
    client(&["--remote", &address, "cp", "file", "::/"]).succeeds();
    client(&["--remote", &address, "cp", "::/file", "back"]).succeeds();
    desk.sh("cmp file back; fsck.exfat -n stick.img");
}

#[test]
fn it_uses_a_stick_that_linux_serves() {
    let desk = Desk::exfat();
    copy_both_ways(&desk, desk.stick(&[]), |words| there(&desk, words));
}

#[test]
fn linux_uses_a_stick_that_it_serves() {
    let desk = Desk::exfat();
    copy_both_ways(&desk, on_stick(&desk, &[]), |words| desk.usbstack(words));
}

#[test]
fn libusb_starts() {
    assert_eq!(there(&Desk::exfat(), &["list", "-d", "0000:0000"]).succeeds(), "");
}
