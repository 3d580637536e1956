//! Our server, against a client that is played byte by byte.

use usbstack_backend::Backend;
use usbstack_emulator::{Event, Reply};
use usbstack_native_tests::usbip::raw::*;
use usbstack_native_tests::usbip::scripted::*;
use usbstack_native_tests::usbip::{Rig, eventually};

fn imported() -> (Rig, Wire) {
    let rig = Rig::new(None);
    let wire = Wire::importing(rig.server.address());
    rig.device.with(|device| device.events.clear());
    (rig, wire)
}

fn give(rig: &Rig, reply: Reply) {
    rig.device.with(|device| device.replies.push_back(reply));
}

fn events(rig: &Rig) -> Vec<Event> {
    rig.device.with(|device| device.events.clone())
}

/// Returns once the server has taken every earlier command, and sent nothing for them.
fn sync(wire: &Wire) {
    wire.send(&unlink(1000, 999)).expect(&ret_unlink(1000, 0));
}

#[test]
fn the_device_list_has_linuxs_layout() {
    let rig = Rig::new(None);
    assert_eq!(Wire::connect(rig.server.address()).send(&bytes(&LIST)).rest(), list_reply());
}

#[test]
fn an_import_is_refused_with_the_reason() {
    let (rig, _first) = imported();
    for (bus_id, status) in [("1-1", 2), ("9-9\x1b", 4)] {
        assert_eq!(Wire::connect(rig.server.address()).send(&import(bus_id)).rest(), bytes(&[0x0111_0003, status]));
    }
    rig.server_log.expect(r"cannot open 9-9\u{1b}");
}

// U1
#[test]
fn the_packet_count_means_nothing_on_other_endpoints() {
    let (_rig, wire) = imported();
    for packets in [0, u32::MAX, 0x7654_3210, 3] {
        wire.send(&Submit { packets, ..Submit::new(1, BULK_OUT, 2) }.with(b"hi")).expect(&ret_submit(1, 0, 2, 0, &[]));
        wire.send(&Submit { packets, ..Submit::new(2, ENDLESS_IN, 2) }.with(&[]));
        wire.expect(&ret_submit(2, 0, 2, 0, &[0, 0]));
    }
}

// U2
#[test]
fn an_unlink_that_wins_is_the_only_reply() {
    let (rig, wire) = imported();
    wire.send(&[Submit::new(1, BULK_IN, 512).with(&[]), unlink(2, 1)].concat()).expect(&ret_unlink(2, -104));
    give(&rig, Reply::Data(b"next".into()));
    wire.send(&unlink(3, 1)).expect(&ret_unlink(3, 0));
    wire.send(&Submit::new(4, BULK_IN, 512).with(&[])).expect(&ret_submit(4, 0, 4, 0, b"next"));
}

// U2
#[test]
fn no_reply_follows_an_unlinks_whoever_wins_the_race() {
    let (rig, wire) = imported();
    for round in 0..300 {
        let [submit, first, second] = [1, 2, 3].map(|step| 2000 + 3 * round + step);
        wire.send(&Submit::new(submit, BULK_IN, 512).with(&[]));
        std::thread::scope(|scope| {
            scope.spawn(|| give(&rig, Reply::Data(vec![])));
            wire.send(&[unlink(first, submit), unlink(second, submit)].concat());
        });
        let mut reply = wire.header();
        let completed = reply[0] == 3;
        if completed {
            assert_eq!(reply[1], submit);
            reply = wire.header();
        }
        assert_eq!((reply[0], reply[1], reply[5] as i32), (4, first, if completed { 0 } else { -104 }));
        wire.expect(&ret_unlink(second, 0));
        sync(&wire);
        rig.device.with(|device| device.replies.clear());
    }
}

// H1
#[test]
fn bytes_that_came_before_an_unlink_are_delivered() {
    let (rig, wire) = imported();
    give(&rig, Reply::Packets(vec![7; 512]));
    wire.send(&[Submit::new(1, BULK_IN, 4096).with(&[]), unlink(2, 1)].concat());
    wire.expect(&ret_submit(1, -104, 512, 0, &[7; 512])).expect(&ret_unlink(2, 0));
}

#[test]
fn a_queued_transfer_is_unlinked_while_the_one_ahead_waits() {
    let (rig, wire) = imported();
    wire.send(&[Submit::new(1, BULK_IN, 512).with(&[]), Submit::new(2, BULK_IN, 512).with(&[]), unlink(3, 2)].concat());
    wire.expect(&ret_unlink(3, -104));
    give(&rig, Reply::Data(b"a".into()));
    wire.expect(&ret_submit(1, 0, 1, 0, b"a"));
}

// U3
#[test]
fn an_out_is_answered_with_its_length_and_no_payload() {
    let (rig, wire) = imported();
    wire.send(&Submit::new(1, BULK_OUT, 31).with(&[1; 31])).expect(&ret_submit(1, 0, 31, 0, &[]));
    wire.send(&Submit { length: 7, ..Submit::control(2, [0x4020_0000, 0x0000_0700]) }.with(&[2; 7]));
    sync(wire.expect(&ret_submit(2, 0, 7, 0, &[])));
    assert_eq!(rig.device.with(|device| device.received.clone()), [vec![1; 31], vec![2; 7]]);
}

// U4
#[test]
fn a_stall_is_epipe_until_clear_feature() {
    let (rig, wire) = imported();
    give(&rig, Reply::Stall);
    give(&rig, Reply::Data(b"ok".into()));
    for sequence in [1, 2] {
        wire.send(&Submit::new(sequence, BULK_IN, 512).with(&[])).expect(&ret_submit(sequence, -32, 0, 0, &[]));
    }
    wire.send(&Submit::control(3, [0x0201_0000, 0x8100_0000]).with(&[])).expect(&ret_submit(3, 0, 0, 0, &[]));
    wire.send(&Submit::new(4, BULK_IN, 512).with(&[])).expect(&ret_submit(4, 0, 2, 0, b"ok"));
    assert_eq!(events(&rig), [Event::ClearHalt(BULK_IN)]);
}

#[test]
fn linuxs_flags_for_short_and_empty_packets_are_honoured() {
    let (rig, wire) = imported();
    give(&rig, Reply::Data(b"a".into()));
    wire.send(&Submit { flags: 1, ..Submit::new(1, BULK_IN, 512) }.with(&[])).expect(&ret_submit(1, -121, 1, 0, b"a"));
    for length in [512, 511] {
        wire.send(&Submit { flags: 0x40, ..Submit::new(2, BULK_OUT, length) }.with(&vec![0; length as usize]));
        wire.expect(&ret_submit(2, 0, length, 0, &[]));
    }
    assert_eq!(rig.device.with(|device| device.received.iter().map(Vec::len).collect::<Vec<_>>()), [512, 0, 511]);
}

#[test]
fn isochronous_packets_keep_their_offsets_and_lose_their_gaps() {
    let (rig, wire) = imported();
    wire.send(&Submit::control(1, SELECT_ISOCHRONOUS).with(&[])).expect(&ret_submit(1, 0, 0, 0, &[]));
    let packets = bytes(&[0, 2, 0, 0, 4, 3, 0, 0]);
    wire.send(&Submit { packets: 2, ..Submit::new(2, ISOCHRONOUS_OUT, 8) }.with(&[b"ab..cde.", &packets[..]].concat()));
    wire.expect(&ret_submit(2, 0, 5, 2, &bytes(&[0, 2, 2, 0, 4, 3, 3, 0])));
    assert_eq!(rig.device.with(|device| device.received.clone()), [&b"ab"[..], b"cde"]);

    give(&rig, Reply::Data(b"x".into()));
    give(&rig, Reply::Data(b"yz".into()));
    wire.send(&Submit { packets: 2, ..Submit::new(3, ISOCHRONOUS_IN, 8) }.with(&packets));
    wire.expect(&ret_submit(3, 0, 3, 2, &[&b"xyz"[..], &bytes(&[0, 2, 1, 0, 4, 3, 2, 0])].concat()));
}

#[test]
fn a_request_that_makes_no_sense_fails_alone() {
    let (_rig, wire) = imported();
    wire.send(&Submit::new(1, 0x09, 2).with(b"no")).expect(&ret_submit(1, -6, 0, 0, &[]));
    // An OUT whose setup packet asks for data.
    wire.send(&Submit { length: 2, ..Submit::control(2, [0x8000_0000, 0x0000_0200]) }.with(b"no"));
    sync(wire.expect(&ret_submit(2, -22, 0, 0, &[])));
}

#[test]
fn transfers_past_the_budget_get_enomem() {
    let (_rig, wire) = imported();
    (1..=8).for_each(|sequence| _ = wire.send(&Submit::new(sequence, BULK_IN, 16 << 20).with(&[])));
    wire.expect(&ret_submit(8, -12, 0, 0, &[]));
    sync(wire.send(&unlink(9, 7)).expect(&ret_unlink(9, -104)));
    sync(wire.send(&Submit::new(10, BULK_IN, 16 << 20).with(&[])));
}

#[test]
fn a_lost_client_leaves_the_device_reset_and_free() {
    let (rig, wire) = imported();
    wire.send(&Submit::control(1, SELECT_ISOCHRONOUS).with(&[])).expect(&ret_submit(1, 0, 0, 0, &[]));
    sync(wire.send(&Submit::new(2, BULK_IN, 512).with(&[])));
    drop(wire);
    let local = eventually(|| rig.bus.devices().unwrap()[0].open().ok());
    assert_eq!(events(&rig)[1..], [Event::Alternate { interface: 1, alternate: 0 }, Event::Reset]);
    assert_eq!(local.kernel_driver_active(0), Ok(true));
    give(&rig, Reply::Data(b"kept".into()));
    assert_eq!(rig.device.with(|device| device.replies.len()), 1, "the read was cancelled");
}

#[test]
fn an_unplug_ends_even_an_idle_connection() {
    let (rig, wire) = imported();
    sync(&wire);
    rig.device.unplug();
    assert_eq!(wire.rest(), b"");
    rig.server_log.expect("unplugged");
}

#[test]
fn stopping_the_server_releases_its_devices() {
    let (rig, wire) = imported();
    sync(wire.send(&Submit::new(1, BULK_IN, 512).with(&[])));
    drop(rig.server);
    assert_eq!(rig.bus.devices().unwrap()[0].open().unwrap().kernel_driver_active(0), Ok(true));
    assert_eq!(wire.rest(), b"");
}
