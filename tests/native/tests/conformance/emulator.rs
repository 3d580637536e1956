use std::time::Duration;

use usbstack_backend::{Backend, Request, TransferKind};
use usbstack_emulator::Emulator;
use usbstack_emulator::gadget::{IN, Isochronous, OUT};
use usbstack_native_tests::conformance::{Check, Emulated};

fn on_the_emulator(_: &str, check: Check) {
    check(&Emulated::default());
}

usbstack_native_tests::conformance_tests!(on_the_emulator: common, isochronous_in, streams, kernel_drivers);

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
