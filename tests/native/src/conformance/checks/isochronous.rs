//! Alternate settings, and the isochronous endpoints that only they have.

use usbstack_backend::{Packet, Request};
use usbstack_emulator::gadget::Isochronous;

use crate::conformance::opened::{Opened, bytes};
use crate::conformance::{Rig, Role};

const PACKETS: usize = 20;

fn in_packets(request: Request) -> Request {
    Request { packets: vec![request.length / PACKETS as u32; PACKETS], ..request }
}

pub fn alternate_setting_opens_isochronous_out(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Isochronous);
    let size = gadget.packet_size();
    let request = in_packets(gadget.writing(&bytes(0, PACKETS * size)));
    assert!(gadget.handle.submit(request.clone()).is_err());

    gadget.handle.set_alternate(gadget.interface(), gadget.setting.descriptor.alternate).unwrap();
    for transfer in [(); 4].map(|()| gadget.submit(request.clone())) {
        let ended = transfer.wait();
        assert_eq!((ended.status, ended.moved, ended.data), (Ok(()), request.length, Vec::new()));
        assert_eq!(ended.packets, [Packet { status: Ok(()), moved: size as u32 }; PACKETS]);
    }

    gadget.handle.set_alternate(gadget.interface(), 0).unwrap();
    assert!(gadget.handle.submit(request).is_err());
}

pub fn isochronous_in_joins_short_packets(rig: &dyn Rig) {
    let gadget = Opened::claimed(rig, Role::Isochronous);
    gadget.handle.set_alternate(gadget.interface(), gadget.setting.descriptor.alternate).unwrap();
    let mut next_frame = 0;
    for transfer in [(); 4].map(|()| gadget.submit(in_packets(gadget.reading(PACKETS * gadget.packet_size())))) {
        let ended = transfer.wait();
        let first = u32::from_le_bytes(*ended.data.first_chunk().unwrap());
        assert!(first >= next_frame);
        next_frame = first + PACKETS as u32;
        let sent: Vec<_> = (first..next_frame).map(Isochronous::packet).collect();
        let packets: Vec<_> = sent.iter().map(|packet| Packet { status: Ok(()), moved: packet.len() as u32 }).collect();
        assert_eq!((ended.status, ended.moved as usize, ended.packets), (Ok(()), ended.data.len(), packets));
        assert_eq!(ended.data, sent.concat());
    }
}
