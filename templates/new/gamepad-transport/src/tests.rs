use std::sync::Arc;

use usbstack_emulator::{Emulator, Reply, pad};
use usbstack_input::{Buttons, Gamepad, Pad};
use usbstack_native::Native;

use crate::Driver;

#[test]
fn a_report_becomes_a_state() {
    let bus = Emulator::new();
    let port = bus.plug(pad::Pad::xbox360());
    let driver = Driver(Native::new(Arc::new(bus)));
    let mut pad = driver.open(driver.list_pads(&[], 0).unwrap()[0].device.id, 1000).unwrap();
    assert_eq!(pad.read().unwrap(), None, "its first message is about its lights");

    port.with(|device| device.push(Reply::Data(vec![0, 20, 0, 0x10, 0, 0, 5, 0, 6, 0])));
    let state = pad.read().unwrap().unwrap();
    assert_eq!((state.buttons, state.left_stick.x, state.left_stick.y), (Buttons::SOUTH, 5, -6));
}
