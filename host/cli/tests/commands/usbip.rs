//! `serve` and `--remote`, through the binary.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;
use usbstack_backend::Backend;
use usbstack_native_tests::usbip::raw::{Mock, SELECT_ISOCHRONOUS, Submit, Wire, bytes, import, ret_submit};
use usbstack_native_tests::usbip::scripted::BULK_OUT;
use usbstack_native_tests::usbip::{DelayProxy, Rig};
use usbstack_testkit::{Run, mkfs, noise, tool};
use usbstack_usbip::Remote;

use crate::common::usbstack;

/// A command that runs until it is stopped.
struct Running {
    child: Child,
    stdout: Box<dyn Iterator<Item = String>>,
}

impl Running {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let stdout = Box::new(BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap));
        Self { child, stdout }
    }

    fn line(&mut self) -> String {
        self.stdout.next().unwrap_or_else(|| panic!("it ended: {}", self.stderr()))
    }

    fn stderr(&mut self) -> String {
        let mut text = String::new();
        self.child.stderr.take().unwrap().read_to_string(&mut text).unwrap();
        text
    }

    /// Its stderr, after a Ctrl-C that must end it cleanly.
    fn interrupt(mut self) -> String {
        tool("sh").arg("-c").arg(format!("kill -INT {}", self.child.id())).succeeds();
        let stderr = self.stderr();
        assert!(self.child.wait().unwrap().success(), "{stderr}");
        stderr
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// A folder with an empty exFAT stick, `a.img`.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    mkfs(&folder.path().join("a.img"), 16 << 20, &["mkfs.exfat"]);
    folder
}

/// The server of `a.img`, and the address that it printed.
fn serving(folder: &TempDir, flags: &[&str]) -> (Running, String) {
    listening(usbstack(["serve", "-i", "a.img"]).args(flags).current_dir(folder))
}

fn listening(serve: &mut Command) -> (Running, String) {
    let mut server = Running::start(serve.args(["--listen", "127.0.0.1:0"]));
    let address = server.line().split(' ').nth(2).unwrap().into();
    (server, address)
}

#[test]
fn files_go_to_a_served_stick_and_come_back() {
    let (folder, contents) = (folder(), noise(1, 3 << 20));
    fs::write(folder.path().join("photo"), &contents).unwrap();
    let (server, address) = serving(&folder, &[]);
    let remote = |words: &[&str]| usbstack(["--remote", &address]).args(words).current_dir(&folder).succeeds();
    remote(&["cp", "photo", "::/"]);
    assert_eq!(remote(&["ls"]), "photo\n");
    remote(&["--max-transfer", "1M", "cp", "::/photo", "back"]);
    assert!(fs::read(folder.path().join("back")).unwrap() == contents);
    assert_eq!(server.interrupt().matches("released 1-1").count(), 3);
    tool("fsck.exfat").args(["-n", "a.img"]).current_dir(&folder).succeeds();
}

#[test]
fn a_remote_list_is_the_local_one() {
    let (folder, devices) = (folder(), ["--emulate", "gamepad,serial"]);
    let local = usbstack(["list", "-v", "-i", "a.img"]).args(devices).current_dir(&folder).succeeds();
    let (server, address) = serving(&folder, &devices);
    assert_eq!(usbstack(["list", "-v", "--remote", &address]).succeeds(), local);
    assert_eq!(server.interrupt(), "", "no device was disturbed");
}

#[test]
fn only_granted_devices_are_served() {
    let folder = folder();
    for grant in [["--allow", "class=hid"], ["--deny", "class=storage"], ["--bus-id", "1-2"]] {
        let (_server, address) = serving(&folder, &[&["--emulate", "gamepad"], &grant[..]].concat());
        let devices = Remote::connect(&address).unwrap().devices().unwrap();
        assert_eq!(devices.iter().map(|device| device.info().bus_id()).collect::<Vec<_>>(), ["1-2"]);
        let wire = Wire::connect(address.parse().unwrap());
        assert_eq!(wire.send(&import("1-1")).rest(), bytes(&[0x0111_0003, 4]));
    }
}

#[test]
fn a_class_grant_serves_only_that_part_of_a_device() {
    const EACCES: i32 = -13;
    // The device has a vendor's interface and an audio one. It reaches the command from another server.
    let rig = Rig::new(None);
    let source = rig.server.address().to_string();
    let (_server, address) = listening(&mut usbstack(["serve", "--remote", &source, "--allow", "class=audio"]));
    let wire = Wire::importing(address.parse().unwrap());
    let [same_configuration, reset] = [[0x0009_0100, 0], [0x2303_0400, 0]];
    for (setup, status) in [(same_configuration, 0), (SELECT_ISOCHRONOUS, 0), (reset, EACCES)] {
        wire.send(&Submit::control(1, setup).with(&[])).expect(&ret_submit(1, status, 0, 0, &[]));
    }
    wire.send(&Submit::new(2, BULK_OUT, 2).with(b"no")).expect(&ret_submit(2, EACCES, 0, 0, &[]));
    assert!(rig.device.with(|device| device.received.is_empty()));
}

#[test]
fn a_gamepad_is_found_again_after_a_lost_connection() {
    let folder = folder();
    let (_server, address) = serving(&folder, &["--emulate", "gamepad"]);
    let proxy = DelayProxy::start(address.parse().unwrap(), Duration::ZERO);
    let mut client = Running::start(&mut usbstack(["gamepad", "--json", "--remote", &proxy.address().to_string()]));
    let mut until = |event: &str| while !client.line().contains(&format!(r#""event":"{event}""#)) {};
    until("state");
    proxy.cut();
    ["disconnected", "connected", "state"].into_iter().for_each(until);
    client.child.kill().unwrap();
    assert!(client.stderr().contains("usbstack: lost 1-2 on 127.0.0.1:"));
}

#[test]
fn a_bad_server_or_address_gets_one_line() {
    let mock = Mock::bare();
    let wrong_version = mock.address.to_string();
    std::thread::spawn(move || mock.accept().send(&bytes(&[0x0106_0005, 0])).rest());
    // A port that is ours while nothing listens on it: the near end of a connection.
    let rig = Rig::new(None);
    let wire = Wire::connect(rig.server.address());
    let closed = wire.0.local_addr().unwrap().to_string();
    let cases = [(&*wrong_version, "version 0x0111"), (&closed, "connection refused"), ("usbip://x", "write HOST")];
    for (address, cause) in cases {
        let stderr = usbstack(["ls", "--remote", address]).fails(1);
        assert!(stderr.starts_with(&format!("usbstack: {address}: ")) && stderr.contains(cause), "{stderr}");
        assert_eq!(stderr.lines().count(), 1);
    }
}

#[test]
fn serve_says_why_it_cannot_start() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    let stderr = usbstack(["serve", "--emulate", "loopback", "--listen", &taken]).fails(1);
    assert!(stderr.contains(&format!("cannot listen on {taken}")), "{stderr}");
    assert!(usbstack(["serve", "--listen", &taken]).fails(1).contains("grant devices with"));
}
