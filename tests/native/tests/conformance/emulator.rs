use std::time::Duration;

use usbstack_backend::{Backend, Error, Request, TransferKind};
use usbstack_emulator::gadget::{IN, Isochronous, Loopback, OUT};
use usbstack_emulator::{Emulator, Parallel};
use usbstack_native_tests::conformance::{Check, Emulated};
use usbstack_testkit::noise;

fn on_the_emulator(_: &str, check: Check) {
    check(&Emulated::default());
}

usbstack_native_tests::conformance_tests!(on_the_emulator: common, isochronous_in, resuming, streams, kernel_drivers);

#[test]
fn isochronous_gadget_counts_the_frames_that_no_transfer_waited_for() {
    let bus = Emulator::new();
    let port = bus.plug(Isochronous::default());
    let handle = bus.devices().unwrap()[0].open().unwrap();
    handle.claim_interface(0).unwrap();
    handle.set_alternate(0, 1).unwrap();
    let kind = TransferKind::Isochronous;
    let burst = || {
        let both = [Request::read(kind, IN, 1920), Request::write(kind, OUT, vec![0; 1920])];
        let both = both.map(|request| handle.submit(Request { packets: vec![192; 10], ..request }).unwrap());
        let [received, _] = both.map(|transfer| transfer.wait().into_result().unwrap());
        (u32::from_le_bytes(*received.first_chunk().unwrap()), port.with(|gadget| [gadget.source, gadget.sink]))
    };
    let (first_frame, streams) = burst();
    assert_eq!((first_frame, streams.map(|stream| (stream.moved, stream.missed))), (0, [(10, 0); 2]));

    std::thread::sleep(Duration::from_millis(20));
    let (first_frame, [source, sink]) = burst();
    assert_eq!((source.moved, source.missed), (20, u64::from(first_frame) - 10));
    assert!(source.missed >= 19 && sink.missed >= 19, "{source:?} {sink:?}");
}

#[test]
fn a_parallel_bus_keeps_the_order_of_large_and_small_transfers_and_closes_at_once() {
    let bus = Emulator::new();
    bus.plug(Loopback::bulk());
    let device = Parallel(bus).devices().unwrap().remove(0);
    for seed in 0..2 {
        let handle = device.open().unwrap();
        handle.claim_interface(0).unwrap();
        for length in [300_000, 31, 200_000, 13, 13, 13, 13] {
            let sent = noise(seed, length);
            let writing = handle.submit(Request::write(TransferKind::Bulk, OUT, sent.clone())).unwrap();
            let mut received = Vec::new();
            while received.len() < length {
                let reading = handle.submit(Request::read(TransferKind::Bulk, IN, 256 << 10)).unwrap();
                received.extend(reading.wait().into_result().unwrap());
            }
            assert!(writing.wait().status.is_ok() && received == sent, "{length}");
        }
        let waiting = handle.submit(Request::read(TransferKind::Bulk, IN, 256 << 10)).unwrap();
        waiting.cancel();
        assert_eq!(waiting.wait().status, Err(Error::Interrupted));
    }
}
