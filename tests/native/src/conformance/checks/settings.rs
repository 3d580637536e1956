//! Claims, configurations, resets and kernel drivers.

use usbstack_backend::{Error, Request};
use usbstack_emulator::System;

use crate::conformance::opened::{Opened, assert_all_fail};
use crate::conformance::{Rig, Role};

pub fn what_does_not_exist_or_is_not_claimed_is_not_found(rig: &dyn Rig) {
    let gadget = Opened::unclaimed(rig, Role::Loopback);
    let (handle, interface) = (&gadget.handle, gadget.interface());
    assert_eq!(gadget.read(64), Err(Error::NotFound));
    assert_eq!(handle.clear_halt(gadget.input().address), Err(Error::NotFound));
    assert_eq!(handle.release_interface(interface), Err(Error::NotFound));
    assert_eq!(handle.set_alternate(interface, 0), Err(Error::NotFound));
    let unknown = if rig.system() == System::Windows { Error::NotSupported } else { Error::NotFound };
    assert_eq!(handle.set_configuration(Some(9)), Err(unknown));
    assert_eq!(handle.claim_interface(9), Err(Error::NotFound));
    handle.claim_interface(interface).unwrap();
    assert_eq!(handle.set_alternate(interface, 9), Err(Error::NotFound));
    assert_eq!(gadget.run(Request { endpoint: 0x8e, ..gadget.reading(64) }).status, Err(Error::NotFound));
    assert_eq!(handle.clear_halt(0x8e), Err(Error::NotFound));
    gadget.assert_echoes();
}

pub fn configuration_can_be_unset_and_set(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    let (handle, value) = (&gadget.handle, gadget.handle.configuration().unwrap());
    assert_eq!([None, Some(9)].map(|value| handle.set_configuration(value)), [Err(Error::Busy); 2]);
    handle.release_interface(gadget.interface()).unwrap();
    if rig.system() == System::Windows {
        assert_eq!(handle.set_configuration(None), Err(Error::NotSupported));
    } else {
        handle.set_configuration(None).unwrap();
        assert_eq!(handle.configuration(), Ok(0));
        assert_eq!(gadget.device.active_configuration(), Err(Error::NotFound));
    }
    handle.set_configuration(Some(value)).unwrap();
    assert_eq!(handle.configuration(), Ok(value));
    handle.claim_interface(gadget.interface()).unwrap();
    gadget.assert_echoes();
}

pub fn reset_cancels_transfers_and_keeps_the_handle(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Loopback);
    let pending = gadget.queue_reads(4);
    let reset = gadget.handle.reset();
    assert_all_fail(pending, Error::Interrupted);
    if rig.system() == System::Windows {
        assert_eq!(reset, Err(Error::NotSupported));
    } else {
        gadget.write(b"forgotten");
        reset.and(gadget.handle.reset()).unwrap();
    }
    gadget.assert_echoes();
}

pub fn kernel_driver_holds_its_interface_until_detached(rig: &dyn Rig) {
    let gadget = Opened::unclaimed(rig, Role::InterruptLoopback);
    let (handle, interface) = (&gadget.handle, gadget.interface());
    assert_eq!(handle.kernel_driver_active(interface), Ok(true));
    assert_eq!(handle.claim_interface(interface), Err(Error::Busy));
    handle.detach_kernel_driver(interface).unwrap();
    assert_eq!(handle.kernel_driver_active(interface), Ok(false));
    assert_eq!(handle.detach_kernel_driver(interface), Err(Error::NotFound));
    handle.claim_interface(interface).unwrap();
    assert_eq!(handle.attach_kernel_driver(interface), Err(Error::Busy));
    handle.release_interface(interface).unwrap();
    handle.attach_kernel_driver(interface).unwrap();
    assert_eq!(handle.kernel_driver_active(interface), Ok(true));
}

pub fn closing_attaches_the_kernel_driver_again(rig: &dyn Rig) {
    const GET_INTERFACE: [u8; 2] = [0x81, 10];
    let assert_attached = || {
        let gadget = Opened::unclaimed(rig, Role::InterruptLoopback);
        assert_eq!(gadget.handle.kernel_driver_active(gadget.interface()), Ok(true));
        gadget
    };
    let gadget = Opened::claimed(rig, Role::InterruptLoopback);
    let _pending = gadget.queue_reads(2);
    drop(gadget);

    // Linux claims an interface for a control request that names it.
    let gadget = assert_attached();
    gadget.handle.detach_kernel_driver(gadget.interface()).unwrap();
    assert_eq!(gadget.control(GET_INTERFACE, 0, gadget.interface(), 1).unwrap(), [0]);
    drop(gadget);
    assert_attached();
}
