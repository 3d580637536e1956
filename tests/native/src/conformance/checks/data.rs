//! Bulk and interrupt transfers that run to their end.

use usbstack_backend::{Error, Request, TransferKind};
use usbstack_emulator::System;
use usbstack_emulator::gadget::SourceSink;

use crate::conformance::opened::{Opened, bytes, eventually};
use crate::conformance::{Rig, Role};

const MIB: usize = 1 << 20;
const SET_ENDPOINT_FEATURE: [u8; 2] = [0x02, 3];
const GET_ENDPOINT_STATUS: [u8; 2] = [0x82, 0];
const ENDPOINT_HALT: u16 = 0;

pub fn large_bulk_transfers_keep_their_bytes(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::SourceSink);
    let pattern = SourceSink::pattern(MIB, gadget.packet_size());
    assert!(gadget.read(MIB).unwrap() == pattern);
    // The sink would stall on a wrong byte.
    gadget.write(&pattern);
    gadget.write(&pattern[..4096]);
}

pub fn short_and_empty_packets_end_a_read(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    let packet = gadget.packet_size();
    for length in [0, 1, packet - 1, packet + 1, 3 * packet + 13] {
        gadget.write(&bytes(length, length));
        assert_eq!(gadget.read(8 * packet).unwrap(), bytes(length, length));
    }
}

pub fn packet_longer_than_the_read_overflows(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    gadget.write(&bytes(0, 100));
    if rig.system() == System::Windows {
        assert_eq!([gadget.read(13).unwrap(), gadget.read(512).unwrap()].concat(), bytes(0, 100));
    } else {
        assert_eq!(gadget.read(13), Err(Error::Overflow));
    }
    gadget.assert_echoes();
}

pub fn bulk_transfers_in_flight_finish_in_order(rig: &dyn Rig) {
    echo_in_flight(&Opened::claimed(rig, Role::Loopback), 200);
}

pub fn interrupt_transfers_in_flight_finish_in_order(rig: &dyn Rig) {
    echo_in_flight(&Opened::claimed(rig, Role::InterruptLoopback), 32);
}

fn echo_in_flight(gadget: &Opened, count: usize) {
    let message = |index| bytes(index, 1 + index * 5 % gadget.packet_size());
    let writes: Vec<_> = (0..count).map(|index| gadget.submit(gadget.writing(&message(index)))).collect();
    // The last is awaited first: none may need polling to make progress.
    for (index, read) in gadget.queue_reads(count).into_iter().enumerate().rev() {
        assert_eq!(read.wait().into_result().unwrap(), message(index));
    }
    for write in writes {
        assert_eq!(write.wait().status, Ok(()));
    }
}

pub fn stall_fails_transfers_until_it_is_cleared(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    for request in [gadget.reading(gadget.packet_size()), gadget.writing(b"refused")] {
        let endpoint = request.endpoint;
        gadget.control(SET_ENDPOINT_FEATURE, ENDPOINT_HALT, endpoint, 0).unwrap();
        assert_eq!(gadget.run(request.clone()).status, Err(Error::Pipe));
        let stays = rig.system() != System::Windows || !request.is_in();
        if stays {
            assert_eq!(gadget.run(request).status, Err(Error::Pipe));
        }
        assert_eq!(gadget.control(GET_ENDPOINT_STATUS, 0, endpoint, 2).unwrap(), [stays.into(), 0]);
        gadget.handle.clear_halt(endpoint).unwrap();
        assert_eq!(gadget.control(GET_ENDPOINT_STATUS, 0, endpoint, 2).unwrap(), [0, 0]);
        gadget.assert_echoes();
    }
}

// H4
pub fn transfers_past_the_memory_limit_leak_nothing(rig: &dyn Rig) {
    const TRIED: usize = 24;
    let gadget = Opened::claimed(rig, Role::Loopback);
    let fill = || {
        let read = || gadget.handle.submit(Request { timeout: None, ..gadget.reading(MIB) });
        let results = (0..TRIED).map(|_| read().inspect_err(|&error| assert_eq!(error, Error::NoMem)));
        results.flatten().collect::<Vec<_>>().len()
    };
    let accepted = fill();
    // Linux counts its own records against the limit, so the last whole MiB does not fit.
    assert_eq!(accepted, rig.memory_limit().map_or(TRIED, |limit| limit / MIB - 1));
    assert_eq!(fill(), accepted);
    gadget.assert_echoes();
}

pub fn bulk_request_may_go_to_an_interrupt_endpoint_but_no_other_type_may_differ(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::InterruptLoopback);
    let as_bulk = |request| gadget.run(Request { kind: TransferKind::Bulk, ..request }).into_result();
    assert_eq!(as_bulk(gadget.writing(b"bulk")), Ok(Vec::new()));
    assert_eq!(as_bulk(gadget.reading(gadget.packet_size())), Ok(b"bulk".to_vec()));

    let gadget = Opened::claimed(rig, Role::Loopback);
    for request in [
        Request { kind: TransferKind::Interrupt, ..gadget.reading(64) },
        Request { kind: TransferKind::Isochronous, packets: vec![64], ..gadget.reading(64) },
        Request { kind: TransferKind::Control, ..gadget.writing(b"control") },
    ] {
        assert_eq!(gadget.handle.submit(request).err(), Some(Error::InvalidParam));
    }
    gadget.assert_echoes();
}

pub fn request_that_contradicts_itself_is_refused(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    for request in [
        Request { length: 9, ..gadget.writing(b"short") },
        Request { data: vec![0; 64], ..gadget.reading(64) },
        Request { packets: vec![64], ..gadget.reading(64) },
        Request::control_out(SourceSink::STORE, vec![0; 1 << 16]),
    ] {
        assert_eq!(gadget.handle.submit(request).err(), Some(Error::InvalidParam));
    }
    gadget.assert_echoes();
}

pub fn transfer_is_pending_until_it_ends(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    let read = gadget.submit(gadget.reading(gadget.packet_size()));
    assert!(read.is_pending());
    gadget.write(b"end");
    eventually("the read to end", || (!read.is_pending()).then_some(()));
    assert_eq!(read.wait().into_result().unwrap(), b"end");
}
