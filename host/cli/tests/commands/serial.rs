//! `usbstack serial`, on emulated ports.

use std::io::{Read, Write};
use std::process::Stdio;
use std::time::Duration;

use rustix::process::Signal;
use usbstack_backend::Speed;
use usbstack_emulator::{Descriptors, Emulator, serial::Echo};
use usbstack_native_tests::usbip::{Log, eventually, serve};
use usbstack_testkit::{Run, Running, Terminal, noise};

use crate::common::{monolith, usbstack};

/// Sends `length` bytes through an emulated device, while the reader of stdout keeps stalling.
fn echo(device: &str, words: &[&str], length: usize) {
    let sent = noise(3, length);
    let mut command = usbstack([&["--emulate", device], words, &["--linger", "0.05"]].concat());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdin, mut stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut received = Vec::new();
    std::thread::scope(|scope| {
        let sent = &sent;
        scope.spawn(move || stdin.write_all(sent).unwrap());
        while stdout.by_ref().take(333_333).read_to_end(&mut received).unwrap() > 0 {
            std::thread::sleep(Duration::from_millis(30));
        }
    });
    assert!(child.wait().unwrap().success());
    assert_eq!(received.len(), length);
    assert!(received == sent);
}

#[test]
fn ten_megabytes_cross_an_echo_whose_readers_keep_stalling() {
    echo("serial-stalling", &["serial"], 10 << 20);
}

#[test]
fn the_monolith_echoes_too() {
    echo("serial-stalling", &["run", "--allow", "1209:0005", &monolith("serial")], 1 << 20);
}

#[test]
fn a_terminal_is_raw_until_the_quit_key() {
    let (mut running, mut terminal) = Running::on_terminal(&mut usbstack(["--emulate", "serial", "serial"]));
    assert_eq!(running.complaint(), "usbstack: 1209:0005 at 1-1; Ctrl-] quits");
    eventually(|| terminal.is_raw().then_some(()));
    terminal.keys.write_all(b"a\x03\x04b\n").unwrap();
    assert_eq!(running.line(), "a\x03\x04b");
    terminal.keys.write_all(b"\x1d").unwrap();
    assert_eq!(running.exit_code(), Some(0));
    assert!(!terminal.is_raw());
}

/// Returns once a line has gone round.
fn echoing_on_a_terminal() -> (Running, Terminal) {
    let mut command = usbstack(["--emulate", "serial", "serial", "--linger", "inf"]);
    let (running, mut terminal) = Running::on_terminal(&mut command);
    eventually(|| terminal.is_raw().then_some(()));
    terminal.keys.write_all(b"up\n").unwrap();
    assert_eq!(running.line(), "up");
    (running, terminal)
}

#[test]
fn a_signal_ends_it_and_restores_the_terminal() {
    let (mut running, terminal) = echoing_on_a_terminal();
    running.signal(Signal::TERM);
    assert_eq!(running.exit_code(), Some(130));
    assert!(!terminal.is_raw());
}

#[test]
fn a_forced_exit_restores_the_terminal_too() {
    let (mut running, mut terminal) = echoing_on_a_terminal();
    terminal.stop_output();
    terminal.keys.write_all(b"blocks the host\n").unwrap();
    // Nothing shows from outside when the echo has come back.
    std::thread::sleep(Duration::from_secs(1));
    running.signal(Signal::TERM);
    assert_eq!(running.exit_code(), Some(130));
    assert!(!terminal.is_raw());
}

#[test]
fn no_port_two_ports_and_bad_framing_are_explained() {
    assert!(usbstack(["--emulate", "gamepad", "serial"]).fails(1).contains("found no serial device"));
    let two = usbstack(["--emulate", "serial", "--emulate", "serial", "serial"]).fails(1);
    assert!(two.contains("1209:0005 at 1-1, 1209:0005 at 1-2"), "{two}");
    assert!(usbstack(["--emulate", "serial", "serial", "--framing", "8X1"]).fails(2).contains("as in 8N1"));
}

#[test]
fn each_chip_gets_its_driver_and_echoes() {
    for (device, port) in [("ft232r", "0"), ("ft2232h", "1"), ("cp2102", "0"), ("cp2105", "1"), ("ch340", "0")] {
        echo(device, &["serial", "-b", "921600", "--port", port], 400_000);
    }
}

#[test]
fn a_rate_that_the_chip_lacks_ends_the_command() {
    assert_eq!(
        usbstack(["--emulate", "ft232r", "serial", "-b", "2600000"]).fails(1),
        "usbstack: the FT232R cannot run at 2600000 baud: its nearest rate, 3000000, is more than 3% off\n"
    );
}

#[test]
fn an_adapter_that_we_cannot_drive_is_named() {
    let bus = Emulator::new();
    bus.plug(Echo::new(Descriptors::new(Speed::Full, 0x067b, 0x2303).interface(0, 0, [0xff, 0, 0])));
    let server = serve(bus.clone(), Log::default().options(None));
    let serial = || usbstack(["--remote", &server.address().to_string(), "serial", "--linger", "0"]);
    let named = "usbstack: 067b:2303 at 1-1 is a Prolific PL2303 serial adapter, which no built-in driver takes\n";
    assert_eq!(serial().fails(1), named);

    // The user may have meant it, and not the one that works.
    bus.plug(Echo::default());
    let output = serial().output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), named.as_bytes()));
}
