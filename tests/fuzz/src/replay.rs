//! Captures: parsing one, and driving the devices that it gives.

use std::sync::Arc;

use usbstack_backend::{Backend, Request, Setup};
use usbstack_capture::{Capture, Replay};
use usbstack_emulator::Emulator;
use usbstack_emulator::gadget::Loopback;

const PCAP_HEADER: usize = 24;
const PACKET_HEADER: usize = 16;

/// A few transfers on each endpoint. None is waited for, since a replayed device may stay silent.
fn drive(bus: &dyn Backend) {
    for device in bus.devices().unwrap() {
        let (Ok(handle), Ok(configuration)) = (device.open(), device.active_configuration()) else { continue };
        for setup in [
            Setup { request_type: 0x80, request: 6, value: 0x300, index: 0 },
            Setup { request_type: 0xc0, ..Setup::default() },
        ] {
            drop(handle.submit(Request::control_in(setup, 255)));
        }
        for interface in &configuration.interfaces {
            _ = handle.claim_interface(interface.descriptor.number);
            for endpoint in interface.endpoints.iter().cycle().take(6) {
                drop(handle.submit(match endpoint.address & 0x80 {
                    0 => Request::write(endpoint.kind(), endpoint.address, vec![7; 20]),
                    _ => Request::read(endpoint.kind(), endpoint.address, 512),
                }));
            }
        }
    }
}

pub fn run(input: &[u8]) {
    let Ok(replay) = Replay::parse(input) else { return };
    let bus = Emulator::new();
    replay.devices().for_each(|device| drop(bus.plug(device)));
    drive(&bus);
    assert!(replay.departure().is_none_or(|departure| departure.to_string().contains("departs from the capture")));
}

pub fn pcap() -> Vec<u8> {
    let (bus, file) = (Emulator::new(), tempfile::NamedTempFile::new().unwrap());
    bus.plug(Loopback::bulk());
    let capture = Capture::new(Arc::new(bus), file.path()).unwrap();
    drive(&capture);
    capture.finish().unwrap();
    std::fs::read(file.path()).unwrap()
}

/// The same frames, as a section, an interface and enhanced packets.
pub fn pcapng() -> Vec<u8> {
    let block = |kind: u32, words: &[u32], data: &[u8]| {
        let length = (12 + 4 * words.len() + data.len()).next_multiple_of(4);
        let mut bytes = Vec::from_iter([kind, length as u32].iter().chain(words).flat_map(|word| word.to_le_bytes()));
        bytes.extend(data);
        bytes.resize(length - 4, 0);
        [bytes, (length as u32).to_le_bytes().into()].concat()
    };
    let mut file = [block(0x0a0d_0d0a, &[0x1a2b_3c4d, 1, u32::MAX, u32::MAX], &[]), block(1, &[220, 0], &[])].concat();
    let pcap = pcap();
    let mut rest = &pcap[PCAP_HEADER..];
    while let Some(header) = rest.split_off(..PACKET_HEADER) {
        let length = u32::from_le_bytes(header[8..12].try_into().unwrap());
        file.extend(block(6, &[0, 0, 0, length, length], rest.split_off(..length as usize).unwrap()));
    }
    assert!(Replay::parse(&file).is_ok());
    file
}
