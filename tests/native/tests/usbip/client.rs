//! Our client, against a server that is played byte by byte.

use std::net::Shutdown;
use std::thread;
use std::time::Duration;

use usbstack_backend::TransferKind::{Bulk, Interrupt, Isochronous};
use usbstack_backend::{Backend, Error, Handle, Packet, Request, Setup};
use usbstack_native_tests::usbip::Log;
use usbstack_native_tests::usbip::raw::*;
use usbstack_native_tests::usbip::scripted::*;
use usbstack_usbip::Remote;

/// Long enough for a loaded machine to get through the opening.
const SHORT: Option<Duration> = Some(Duration::from_secs(2));

struct Opened {
    // Dropped first, so that the client does not wait for it to hang up.
    wire: Wire,
    handle: Box<dyn Handle>,
    log: Log,
    _mock: Mock,
}

/// The next sequence number is 2.
fn opened(patience: Option<Duration>) -> Opened {
    let (mock, log) = (Mock::exporting(), Log::default());
    let remote = Remote::connect_with(&mock.address.to_string(), log.options(patience)).unwrap();
    let (handle, wire) = (remote.devices().unwrap()[0].open().unwrap(), mock.accept());
    handle.claim_interface(0).and(handle.claim_interface(1)).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| handle.set_alternate(1, 1).unwrap());
        wire.expect(&Submit::control(1, SELECT_ISOCHRONOUS).with(&[])).send(&ret_submit(1, 0, 0, 0, &[]));
    });
    Opened { wire, handle, log, _mock: mock }
}

fn read() -> Request {
    Request::read(Bulk, BULK_IN, 512)
}

fn two_packets() -> Request {
    Request { packets: vec![4, 4], ..Request::read(Isochronous, ISOCHRONOUS_IN, 8) }
}

// U1
#[test]
fn the_packet_count_is_sent_as_zero_and_ignored_in_replies() {
    let Opened { wire, handle, .. } = &opened(None);
    for (sequence, packets) in (2..).zip([0, u32::MAX, 0x7654_3210, 3]) {
        let transfer = handle.submit(read()).unwrap();
        wire.expect(&Submit { flags: 0x200, ..Submit::new(sequence, BULK_IN, 512) }.with(&[]));
        wire.send(&ret_submit(sequence, 0, 2, packets, b"hi"));
        assert_eq!(transfer.wait().into_result().unwrap(), b"hi");
    }
}

// U2
#[test]
fn either_end_of_an_unlinks_race_leaves_the_connection_usable() {
    let Opened { wire, handle, log, .. } = &opened(None);
    let race = |request, sequence, replies: &[Vec<u8>]| {
        let transfer = handle.submit(request).unwrap();
        transfer.cancel();
        transfer.cancel();
        let [_, _, _, is_in, _, _, length, ..] = wire.header();
        wire.take(if is_in == 1 { 0 } else { length as usize });
        wire.expect(&unlink(sequence + 1, sequence)).send(&replies.concat());
        transfer.wait().into_result()
    };
    assert_eq!(race(read(), 2, &[ret_submit(2, 0, 3, 0, b"won"), ret_unlink(3, 0)]), Ok(b"won".into()));
    assert_eq!(race(read(), 4, &[ret_unlink(5, -104)]), Err(Error::Interrupted));
    // Linux, when the transfer ends during the unlink.
    assert_eq!(race(read(), 6, &[ret_unlink(7, 0)]), Err(Error::Interrupted));
    assert_eq!(race(Request::write(Bulk, BULK_OUT, vec![1]), 8, &[ret_unlink(9, 0)]), Ok(vec![]));
    assert_eq!(log.lines(), [""; 0]);
}

// T5
#[test]
fn a_transfer_that_the_server_cancels_unasked_is_no_interrupt() {
    let Opened { wire, handle, .. } = &opened(None);
    let transfer = handle.submit(read()).unwrap();
    wire.header();
    wire.send(&ret_submit(2, -104, 0, 0, &[]));
    assert_eq!(transfer.wait().status, Err(Error::Timeout));
}

// U3
#[test]
fn a_replys_direction_comes_from_its_request() {
    let Opened { wire, handle, .. } = &opened(None);
    let control = Request::control_out(Setup { request_type: 0x40, request: 0x20, value: 1, index: 2 }, vec![2; 7]);
    let transfers = [Request::write(Bulk, BULK_OUT, vec![1; 31]), control, read()].map(|each| handle.submit(each));
    wire.expect(&Submit::new(2, BULK_OUT, 31).with(&[1; 31]));
    wire.expect(&Submit { length: 7, ..Submit::control(3, [0x4020_0100, 0x0200_0700]) }.with(&[2; 7])).header();
    wire.send(&[ret_submit(3, 0, 7, 0, &[]), ret_submit(4, 0, 1, 0, b"x"), ret_submit(2, 0, 31, 0, &[])].concat());
    let completions = transfers.map(|transfer| transfer.unwrap().wait()).map(|each| (each.moved, each.data));
    assert_eq!(completions, [(31, vec![]), (7, vec![]), (1, b"x".into())]);
}

// U4
#[test]
fn epipe_is_a_stall_that_clear_feature_ends() {
    let Opened { wire, handle, .. } = &opened(None);
    let transfer = handle.submit(read()).unwrap();
    wire.header();
    wire.send(&ret_submit(2, -32, 0, 0, &[]));
    assert_eq!(transfer.wait().status, Err(Error::Pipe));
    thread::scope(|scope| {
        scope.spawn(|| handle.clear_halt(BULK_IN).unwrap());
        wire.expect(&Submit::control(3, [0x0201_0000, 0x8100_0000]).with(&[])).send(&ret_submit(3, 0, 0, 0, &[]));
    });
}

#[test]
fn periodic_requests_carry_the_interval_that_linux_demands() {
    let Opened { wire, handle, .. } = &opened(None);
    let transfers = [Request::read(Interrupt, INTERRUPT_IN, 8), two_packets()].map(|each| handle.submit(each).unwrap());
    wire.expect(&header(&[1, 2, DEVICE_ID, 1, 3, 0x200, 8, 0, 0, 8]));
    wire.expect(&header(&[1, 3, DEVICE_ID, 1, 4, 0x202, 8, 0, 2, 8])).expect(&bytes(&[0, 4, 0, 0, 4, 4, 0, 0]));
    let body = [&b"badok"[..], &bytes(&[0, 4, 3, -84i32 as u32, 4, 4, 2, 0])].concat();
    wire.send(&ret_submit(2, 0, 0, 0, &[])).send(&ret_submit(3, 0, 5, 2, &body));
    let [_, completion] = transfers.map(|transfer| transfer.wait());
    assert_eq!(completion.data, b"ok");
    assert_eq!(completion.packets, [Packet { status: Err(Error::Io), moved: 0 }, Packet { status: Ok(()), moved: 2 }]);
}

#[test]
fn a_bad_reply_is_an_unplug_with_its_cause() {
    let cases = [
        (read(), ret_submit(2, 0, 4, 0, b"ab"), "in the middle of a message"),
        (read(), ret_submit(2, 0, 0, 0, &[])[..20].into(), "in the middle of a message"),
        (read(), vec![], "closed the connection"),
        (read(), ret_submit(2, 0, 513, 0, &[]), "oversized message: 513 bytes, where the limit is 512"),
        (read(), ret_submit(2, 0, u32::MAX, 0, &[]), "oversized message"),
        (read(), ret_submit(77, 0, 0, 0, &[]), "unknown sequence number 77"),
        (read(), ret_unlink(2, 0), "unknown sequence number 2"),
        (read(), header(&[9, 2]), "unexpected reply, 0x9"),
        (two_packets(), ret_submit(2, 0, 0, u32::MAX, &[]), "packets that do not fit"),
        (two_packets(), ret_submit(2, 0, 0, 2, &bytes(&[0, 4, 4, 0, 4, 4, 4, 0])), "packets that do not fit"),
    ];
    for (request, reply, cause) in cases {
        let Opened { wire, handle, log, .. } = &opened(None);
        let transfer = handle.submit(request).unwrap();
        wire.send(&reply).0.shutdown(Shutdown::Write).ok();
        assert_eq!(transfer.wait().status, Err(Error::NoDevice));
        assert!(matches!(&log.lines()[..], [line] if line.starts_with("lost 1-1 on 127.0.0.1:")), "{:?}", log.lines());
        log.expect(cause);
        assert_eq!(handle.submit(read()).err(), Some(Error::NoDevice));
    }
}

#[test]
fn a_server_that_goes_silent_is_an_unplug() {
    thread::scope(|scope| {
        for reply in [vec![], ret_submit(2, 0, 4, 0, b"ab")] {
            scope.spawn(move || {
                let Opened { wire, handle, log, .. } = &opened(SHORT);
                let transfer = handle.submit(read()).unwrap();
                wire.send(&reply);
                assert_eq!(transfer.wait().status, Err(Error::NoDevice));
                log.expect("went silent");
            });
        }
    });
}

#[test]
fn a_server_that_stops_reading_is_an_unplug() {
    let Opened { handle, log, .. } = &opened(SHORT);
    let transfers = [(); 2].map(|()| handle.submit(Request::write(Bulk, BULK_OUT, vec![0; 16 << 20])).unwrap());
    assert_eq!(transfers.map(|transfer| transfer.wait().status), [Err(Error::NoDevice); 2]);
    log.expect("stopped reading");
}

#[test]
fn a_bad_device_list_fails_the_connect_with_its_cause() {
    let cases = [
        (bytes(&[0x0106_0005, 0, 0]), "does not speak USB/IP version 0x0111 (it sent 0x0106)"),
        (b"SSH-2.0-OpenSSH\r\n".into(), "check the port"),
        (bytes(&[0x0111_0003, 0]), "unexpected reply"),
        (bytes(&[0x0111_0005, 1]), "refused with status 1"),
        (bytes(&[0x0111_0005, 0, u32::MAX]), "4294967295 devices"),
        (list_reply()[..100].into(), "in the middle of a message"),
    ];
    for (reply, cause) in cases {
        let mock = Mock::bare();
        let address = mock.address.to_string();
        thread::spawn(move || _ = mock.accept().expect(&bytes(&LIST)).send(&reply));
        let message = Remote::connect(&address).err().unwrap().to_string();
        assert!(message.starts_with(&address) && message.contains(cause), "{message}");
    }
}

#[test]
fn a_server_that_never_answers_fails_the_connect() {
    let (mock, options) = (Mock::bare(), Log::default().options(Some(Duration::from_millis(200))));
    let error = Remote::connect_with(&mock.address.to_string(), options).err().unwrap();
    assert!(error.to_string().ends_with("the peer went silent"), "{error}");
}
