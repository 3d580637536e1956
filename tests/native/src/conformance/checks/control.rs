//! Descriptors and the default control pipe.

use usbstack_backend::{Configuration, Error, Request};
use usbstack_emulator::gadget::SourceSink;
use zerocopy::IntoBytes;

use crate::conformance::opened::{GET_DESCRIPTOR, Opened, PATIENCE, bytes};
use crate::conformance::{Rig, Role};

pub fn listed_descriptors_are_those_that_the_device_sends(rig: &dyn Rig) {
    for role in [Role::SourceSink, Role::InterruptLoopback, Role::Isochronous] {
        let opened = Opened::unclaimed(rig, role);
        let descriptor = opened.device.info().descriptor;
        assert_eq!(opened.control(GET_DESCRIPTOR, 0x0100, 0, 64).unwrap(), descriptor.as_bytes());
        let sent = Configuration::parse(&opened.control(GET_DESCRIPTOR, 0x0200, 0, 1024).unwrap()).unwrap();
        assert_eq!(opened.device.configuration(0).unwrap(), sent);
        assert_eq!(opened.device.active_configuration().unwrap(), sent);
        assert_eq!(opened.handle.configuration(), Ok(sent.descriptor.value));
        assert_eq!(opened.device.configuration(descriptor.num_configurations), Err(Error::NotFound));
    }
}

pub fn control_data_crosses_in_both_directions(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::SourceSink);
    for length in [1, 64, 700] {
        let data = bytes(length, length);
        let stored = gadget.run(Request::control_out(SourceSink::STORE, data.clone()).timeout(PATIENCE));
        assert_eq!((stored.status, stored.moved as usize, stored.data), (Ok(()), length, Vec::new()));
        let fetched = gadget.run(Request::control_in(SourceSink::FETCH, length as u16).timeout(PATIENCE));
        assert_eq!((fetched.status, fetched.moved as usize, fetched.data), (Ok(()), length, data));
    }
}

pub fn refused_control_request_stalls_only_itself(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::SourceSink);
    assert_eq!(gadget.control([0xc0, 0x77], 0, 0, 8), Err(Error::Pipe));
    assert_eq!(gadget.control(GET_DESCRIPTOR, 0x0100, 0, 2).unwrap(), [18, 1]);
}
