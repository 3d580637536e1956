//! What a storage command costs over USB/IP.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use usbstack_backend::Backend;
use usbstack_emulator::Emulator;
use usbstack_emulator::storage::{Medium, Stick};
use usbstack_native::Native;
use usbstack_native_tests::usbip::{DelayProxy, Log, eventually, serve};
use usbstack_scsi_bot::ScsiBot;
use usbstack_storage::{Block, Disk, DiskId, Form, OpenOptions, Payload};
use usbstack_testkit::noise;
use usbstack_usbip::Remote;

const SIZE: usize = 64 << 10;
/// Three headers and the command block.
const COMMAND: usize = 3 * 48 + 31;

/// All of `bytes` must go out before any reply comes, and nothing after it.
fn assert_one_round_trip(proxy: &DelayProxy, bytes: usize, command: impl FnOnce()) {
    let expected = proxy.sent() + bytes;
    proxy.hold_replies(true);
    thread::scope(|scope| {
        scope.spawn(|| {
            eventually(|| (proxy.sent() == expected).then_some(()));
            proxy.hold_replies(false);
        });
        command();
    });
    assert_eq!(proxy.sent(), expected);
}

fn open_disk(backend: Arc<dyn Backend>, options: OpenOptions) -> impl Disk {
    ScsiBot::new(Native::new(backend)).open(DiskId::default(), options).unwrap()
}

#[test]
fn a_read_and_a_write_each_cost_one_round_trip() {
    let (bus, contents, options) = (Emulator::new(), noise(1, 4 * SIZE), Log::default().options(None));
    let port = bus.plug(Stick::new(Medium::memory(contents.clone())));
    let server = serve(bus, options.clone());
    let proxy = DelayProxy::start(server.address(), Duration::ZERO);
    let remote = Remote::connect_with(&proxy.address().to_string(), options).unwrap();
    let mut disk = open_disk(Arc::new(remote), OpenOptions { write: true, ..OpenOptions::default() });

    for (index, form) in [Form::Held, Form::Lines].into_iter().enumerate() {
        let read = || {
            let data = disk.read_data((index * SIZE) as u64, SIZE as u32, form, &[]).unwrap();
            assert!(*data == contents[index * SIZE..][..SIZE]);
        };
        assert_one_round_trip(&proxy, COMMAND, read);
    }
    assert_one_round_trip(&proxy, COMMAND + SIZE, || disk.write(0, &Payload::Bytes(noise(2, SIZE))).unwrap());
    disk.flush().unwrap();
    assert!(port.with(|stick| stick.medium(0).unwrap().read(0, SIZE).unwrap()) == noise(2, SIZE));
}
