//! Departure and arrival.

use usbstack_backend::Error;

use crate::conformance::opened::{Opened, assert_all_fail, eventually, listed};
use crate::conformance::{Rig, Role};

// H2
pub fn unplug_in_mid_transfer_gives_no_device_until_replugged(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    let (pending, never_awaited) = (gadget.queue_reads(8), gadget.queue_reads(8));
    rig.set_loopback_plugged(false);
    assert_all_fail(pending, Error::NoDevice);
    eventually("the device to leave the list", || listed(rig, Role::Loopback).is_none().then_some(()));
    assert_eq!(gadget.read(64), Err(Error::NoDevice));
    assert_eq!(gadget.handle.clear_halt(gadget.input().address), Err(Error::NoDevice));
    assert_eq!(gadget.handle.reset(), Err(Error::NoDevice));
    assert_eq!(gadget.device.open().err(), Some(Error::NoDevice));

    rig.set_loopback_plugged(true);
    let again = Opened::claimed(rig, Role::Loopback);
    assert_ne!(again.device.info().address, gadget.device.info().address);
    assert_eq!(gadget.read(64), Err(Error::NoDevice));
    drop((gadget, never_awaited));
    again.assert_echoes();
}
