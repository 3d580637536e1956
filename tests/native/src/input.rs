//! What the gamepad and serial tests share.

use std::sync::Arc;

use usbstack_backend::{Speed, TransferKind::Interrupt};
use usbstack_emulator::pad::Pad;
use usbstack_emulator::{Descriptors, Emulator, Model, Port, System};
use usbstack_native::Native;

/// A Joystick with no report ids: a byte each for X and Y, and then eight buttons.
pub const JOYSTICK: &[u8] = b"\x05\x01\x09\x04\xa1\x01\x09\x30\x09\x31\x15\x00\x26\xff\x00\x75\x08\x95\x02\x81\x02\
    \x05\x09\x19\x01\x29\x08\x25\x01\x75\x01\x95\x08\x81\x02\xc0";

/// A Consumer Control with one key.
pub const MEDIA_KEYS: &[u8] = b"\x05\x0c\x09\x01\xa1\x01\x09\xe2\x15\x00\x25\x01\x75\x08\x95\x01\x81\x02\xc0";

/// A bus with this one device on it, as a native driver sees it.
pub fn alone<M: Model>(model: M) -> (Native, Port<M>) {
    alone_on(System::Linux, model)
}

pub fn alone_on<M: Model>(system: System, model: M) -> (Native, Port<M>) {
    let bus = Emulator::on(system);
    let port = bus.plug(model);
    (Native::new(Arc::new(bus)), port)
}

/// A boot keyboard (protocol 1) or mouse (2) that would pass for a pad if its report descriptor were read.
pub fn boot_device(protocol: u8) -> Pad {
    let descriptors = Descriptors::new(Speed::Full, 0x1209, 0x0010 + u16::from(protocol));
    Pad::new(descriptors.interface(0, 0, [3, 1, protocol]).kernel_driver().endpoint(0x81, Interrupt, 8, 10), JOYSTICK)
}

/// A report of [`Pad::stadia`], with only its triggers pulled.
pub fn triggers(left: u8, right: u8) -> Vec<u8> {
    [&[3][..], &[0; 11], &[left, right]].concat()
}
