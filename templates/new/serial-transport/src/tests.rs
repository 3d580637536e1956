use std::sync::Arc;

use usbstack_emulator::Emulator;
use usbstack_emulator::gadget::Loopback;
use usbstack_native::Native;
use usbstack_serial::{Port, Serial};

use crate::Driver;

#[test]
fn what_is_sent_comes_back() {
    let bus = Emulator::new();
    bus.plug(Loopback::bulk());
    let driver = Driver(Native::new(Arc::new(bus)));
    let mut port = driver.open(driver.list_ports(&[], 0).unwrap()[0].id, 1000).unwrap();
    assert_eq!(port.write(b"hello").unwrap(), 5);
    assert_eq!(port.read().unwrap(), b"hello");
}
