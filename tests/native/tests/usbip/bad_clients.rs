//! A bad client loses its own connection, with a line that says why, and the server goes on.

use std::io::Write;
use std::net::Shutdown;
use std::time::Duration;

use usbstack_native_tests::usbip::raw::*;
use usbstack_native_tests::usbip::scripted::*;
use usbstack_native_tests::usbip::{Rig, eventually};

const SHORT: Option<Duration> = Some(Duration::from_millis(700));

#[track_caller]
fn assert_ended(rig: &Rig, wire: &Wire, cause: &str) {
    rig.server_log.expect(cause);
    wire.rest();
    Wire::importing(rig.server.address());
}

fn after_import(commands: &[Vec<u8>]) -> Vec<u8> {
    [import("1-1"), commands.concat()].concat()
}

#[test]
fn a_bad_message_ends_the_connection() {
    let isochronous = |packets, records: &[u32]| {
        let submit = Submit { packets, ..Submit::new(2, ISOCHRONOUS_IN, 8) }.with(&bytes(records));
        after_import(&[Submit::control(1, SELECT_ISOCHRONOUS).with(&[]), submit])
    };
    let read = Submit::new(5, BULK_IN, 512).with(&[]);
    let cases = [
        (bytes(&[0x0106_8005, 0]), "does not speak USB/IP version 0x0111 (it sent 0x0106)"),
        (b"GET / HTTP/1.1\r\n\r\n".into(), "does not speak USB/IP"),
        (bytes(&[0x0111_8002, 0]), "unexpected request, 0x8002"),
        (import("1-1")[..20].into(), "in the middle of a message"),
        (after_import(&[read[..47].into()]), "in the middle of a message"),
        (after_import(&[Submit::new(1, BULK_OUT, 31).with(&[0; 30])]), "in the middle of a message"),
        (after_import(&[Submit::new(1, BULK_OUT, u32::MAX).with(&[])]), "oversized message: 4294967295 bytes"),
        (after_import(&[Submit::new(1, BULK_IN, (16 << 20) + 1).with(&[])]), "where the limit is 16777216"),
        (after_import(&[header(&[3, 1, DEVICE_ID])]), "unexpected command, 0x3"),
        (after_import(&[header(&[1, 1, 0x0002_0002])]), "unexpected device id, 0x20002"),
        (after_import(&[header(&[1, 1, DEVICE_ID, 2])]), "unexpected direction"),
        (after_import(&[header(&[1, 1, DEVICE_ID, 1, 16])]), "unexpected endpoint"),
        (after_import(&[read.clone(), read]), "reused sequence number 5"),
        (isochronous(u32::MAX, &[]), "4294967295 packets"),
        (isochronous(1, &[4, 5, 0, 0]), "packets that do not fit"),
        (isochronous(1, &[u32::MAX, 2, 0, 0]), "packets that do not fit"),
        (isochronous(2, &[0, 8, 0, 0, 0, 8, 0, 0]), "packets that do not fit"),
    ];
    for (input, cause) in cases {
        let rig = Rig::new(None);
        let wire = Wire::connect(rig.server.address());
        wire.send(&input).0.shutdown(Shutdown::Write).ok();
        assert_ended(&rig, &wire, cause);
    }
}

#[test]
fn a_client_that_goes_silent_is_dropped() {
    std::thread::scope(|scope| {
        for input in [vec![], import("1-1"), after_import(&[Submit::new(1, BULK_OUT, 31).with(&[0; 30])])] {
            scope.spawn(move || {
                let rig = Rig::new(SHORT);
                assert_ended(&rig, Wire::connect(rig.server.address()).send(&input), "went silent");
            });
        }
    });
}

#[test]
fn a_trickle_counts_as_silence() {
    let rig = Rig::new(SHORT);
    let wire = Wire::importing(rig.server.address());
    wire.send(&Submit::new(1, BULK_OUT, 1 << 20).with(&[]));
    eventually(|| (&wire.0).write_all(&[0]).err());
    assert_ended(&rig, &wire, "went silent");
}

#[test]
fn a_client_that_stops_reading_is_dropped() {
    let rig = Rig::new(SHORT);
    let wire = Wire::importing(rig.server.address());
    let requests: Vec<_> = (1..1000).flat_map(|each| Submit::new(each, ENDLESS_IN, 1 << 20).with(&[])).collect();
    assert_ended(&rig, wire.send(&requests), "stopped reading");
}

#[test]
fn a_client_that_is_only_idle_is_kept() {
    let rig = Rig::new(SHORT);
    let wire = Wire::importing(rig.server.address());
    wire.send(&Submit::new(1, BULK_IN, 512).with(&[]));
    Wire::connect(rig.server.address()).rest();
    Wire::connect(rig.server.address()).rest();
    wire.send(&unlink(2, 1)).expect(&ret_unlink(2, -104));
}

#[test]
fn connections_past_the_limit_are_turned_away() {
    let rig = Rig::new(None);
    let _idle: Vec<_> = (0..128).map(|_| Wire::connect(rig.server.address())).collect();
    assert_eq!(Wire::connect(rig.server.address()).rest(), b"");
    rig.server_log.expect("turned away");
}
