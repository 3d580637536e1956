use std::sync::Arc;

use usbstack_emulator::Emulator;
use usbstack_emulator::storage::{Medium, Stick};
use usbstack_native::Native;
use usbstack_storage::{Block, Disk, DiskId, OpenOptions, Payload};

use crate::Driver;

#[test]
fn what_is_written_reaches_the_medium_and_reads_back() {
    let bus = Emulator::new();
    let port = bus.plug(Stick::new(Medium::memory(vec![0; 1 << 20])));
    let driver = Driver::new(Native::new(Arc::new(bus)));
    let mut disk = driver.open(DiskId::default(), OpenOptions { write: true, max_transfer: None }).unwrap();
    disk.write(512, &Payload::Bytes(vec![7; 512])).unwrap();
    disk.flush().unwrap();
    assert_eq!(port.with(|stick| stick.medium(0).unwrap().read(511, 2).unwrap()), [0, 7]);

    let mut bytes = [0; 2];
    disk.read_exact(1023, &mut bytes).unwrap();
    assert_eq!(bytes, [7, 0]);
}
