//! Timeouts, cancels, drops and closes.

use std::thread::sleep;
use std::time::{Duration, Instant};

use usbstack_backend::{Completion, Error};

use crate::conformance::opened::{MOMENT, Opened, assert_all_fail, bytes};
use crate::conformance::{Rig, Role};

pub fn silence_times_out_no_sooner_than_asked(rig: &dyn Rig) {
    for role in [Role::Loopback, Role::InterruptLoopback] {
        let gadget = Opened::claimed(rig, role);
        for timeout in [Duration::from_micros(1), MOMENT] {
            let start = Instant::now();
            let ended = gadget.run(gadget.reading(gadget.packet_size()).timeout(timeout));
            assert_eq!(ended, Completion::failed(Error::Timeout));
            assert!(start.elapsed() >= timeout);
        }
        gadget.assert_echoes();
    }
}

// H1
pub fn timeout_keeps_the_packets_that_came(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    let packet = bytes(1, gadget.packet_size());
    gadget.write(&packet);
    let ended = gadget.run(gadget.reading(4096).timeout(MOMENT));
    assert_eq!((ended.status, ended.moved as usize), (Err(Error::Timeout), packet.len()));
    assert_eq!(ended.into_result(), Ok(packet));
    gadget.assert_echoes();
}

pub fn timed_out_write_says_how_much_was_taken(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    let data = bytes(2, 100 * gadget.packet_size());
    let ended = gadget.run(gadget.writing(&data).timeout(MOMENT));
    let taken = ended.moved as usize;
    assert_eq!(ended.status, Err(Error::Timeout));
    assert!((1..data.len()).contains(&taken), "{taken}");
    assert!(gadget.read(taken).unwrap() == data[..taken]);
    gadget.assert_echoes();
}

pub fn queued_transfer_times_out_alone_and_unpolled(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    let first = gadget.submit(gadget.reading(64));
    let second = gadget.submit(gadget.reading(64).timeout(Duration::from_millis(10)));
    sleep(2 * MOMENT);
    gadget.write(b"one");
    gadget.write(b"two");
    assert_eq!(first.wait().data, b"one");
    assert_eq!(second.wait(), Completion::failed(Error::Timeout));
    assert_eq!(gadget.read(64).unwrap(), b"two");
}

pub fn cancel_ends_one_transfer_and_spares_the_others(rig: &dyn Rig) {
    for role in [Role::Loopback, Role::InterruptLoopback] {
        let gadget = Opened::claimed(rig, role);
        let mut reads = gadget.queue_reads(3);
        let middle = reads.remove(1);
        middle.cancel();
        middle.cancel();
        assert_eq!(middle.wait(), Completion::failed(Error::Interrupted));
        gadget.write(b"one");
        gadget.write(b"two");
        assert_eq!(reads.remove(1).wait().data, b"two");
        // By now the first has finished, so this changes nothing.
        reads[0].cancel();
        let first = reads.remove(0).wait();
        assert_eq!((first.status, first.data), (Ok(()), b"one".to_vec()));
    }
}

pub fn transfers_that_are_under_way_outlast_the_timeout_of_another(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    let data = bytes(4, 100 * gadget.packet_size());
    let write = gadget.submit(gadget.writing(&data));
    assert_eq!(gadget.run(gadget.writing(b"late").timeout(MOMENT)), Completion::failed(Error::Timeout));
    let read = gadget.submit(gadget.reading(data.len() + gadget.packet_size()));
    let written = write.wait();
    assert_eq!((written.status, written.moved as usize), (Ok(()), data.len()));
    assert_eq!(gadget.run(gadget.reading(64).timeout(MOMENT)), Completion::failed(Error::Timeout));
    gadget.write(b"end");
    assert!(read.wait().into_result().unwrap() == [&data[..], b"end"].concat());
}

pub fn cancel_keeps_the_packets_that_came(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    let packets = bytes(3, 2 * gadget.packet_size());
    gadget.write(&packets);
    let read = gadget.submit(gadget.reading(2 * packets.len()));
    sleep(MOMENT);
    read.cancel();
    let ended = read.wait();
    assert_eq!((ended.status, ended.data), (Err(Error::Interrupted), packets));
}

// H2
pub fn dropped_transfer_takes_no_data(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    for _ in 0..20 {
        drop(gadget.queue_reads(4));
        gadget.assert_echoes();
    }
}

// H2
pub fn closing_cancels_what_is_pending_and_keeps_what_finished(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    let finished = gadget.submit(gadget.reading(64));
    gadget.write(b"kept");
    gadget.assert_echoes();
    let (pending, never_awaited) = (gadget.queue_reads(16), gadget.queue_reads(16));
    drop(gadget);
    pending.iter().for_each(|transfer| transfer.cancel());
    assert_all_fail(pending, Error::Interrupted);
    assert_eq!(finished.wait().into_result().unwrap(), b"kept");
    Opened::claimed(rig, Role::Loopback).assert_echoes();
    drop(never_awaited);
}

pub fn releasing_an_interface_cancels_its_transfers(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    let pending = gadget.queue_reads(4);
    gadget.handle.release_interface(gadget.interface()).unwrap();
    assert_all_fail(pending, Error::Interrupted);
    gadget.handle.claim_interface(gadget.interface()).unwrap();
    gadget.assert_echoes();
}
