//! Fuzz targets for the parsers that we wrote. A panic in one is a bug.

mod formats;
mod images;
#[path = "../../../components/storage/partition/tests/harness/mod.rs"]
mod partition_harness;
mod replay;

use usbstack_backend::Configuration;
use usbstack_emulator::Model;
use usbstack_emulator::pad::{Pad, REPORT_DESCRIPTOR};
use usbstack_native_tests::formats::Format;
use usbstack_native_tests::usbip::fuzz as usbip;

pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]),
    /// A valid input to start from.
    pub seed: fn() -> Vec<u8>,
}

pub const TARGETS: &[Target] = &[
    Target { name: "descriptors", run: descriptors, seed: || Pad::xbox360().descriptors().configurations.remove(0) },
    Target { name: "scsi", run: usbstack_native_tests::scsi::fuzz::replies, seed: || vec![0; 17] },
    Target { name: "partitions", run: images::partitions, seed: || vec![0; 17] },
    Target { name: "volumes", run: images::volumes, seed: || vec![0; 17] },
    Target { name: "ntfs", run: |input| formats::run(Format::Ntfs, input), seed: || vec![0; 17] },
    Target { name: "ext", run: |input| formats::run(Format::Ext, input), seed: || vec![0; 17] },
    Target { name: "iso9660", run: |input| formats::run(Format::Iso9660, input), seed: || vec![0; 17] },
    Target { name: "udf", run: |input| formats::run(Format::Udf, input), seed: || vec![0; 17] },
    Target { name: "luks", run: |input| formats::run(Format::Luks, input), seed: || vec![0; 17] },
    Target { name: "bitlocker", run: |input| formats::run(Format::BitLocker, input), seed: || vec![0; 17] },
    Target { name: "hid", run: usbstack_hid_gamepad::fuzz, seed: hid_seed },
    Target { name: "replay", run: replay::run, seed: replay::pcap },
    Target { name: "replay-pcapng", run: replay::run, seed: replay::pcapng },
    Target { name: "usbip-server", run: usbip::server, seed: usbip::server_seed },
    Target { name: "usbip-client", run: usbip::client, seed: usbip::client_seed },
];

fn descriptors(input: &[u8]) {
    if let Ok(configuration) = Configuration::parse(input) {
        let lengths = configuration.interfaces.iter().flat_map(|interface| {
            interface.endpoints.iter().map(|endpoint| endpoint.length).chain([interface.descriptor.length])
        });
        let stated = configuration.descriptor.total_length.get().into();
        assert!(lengths.map(usize::from).sum::<usize>() <= input.len().min(stated), "descriptors came from nowhere");
    }
}

fn hid_seed() -> Vec<u8> {
    let report = [10, 3, 8, 0, 0, 128, 128, 128, 128, 0, 0];
    [&(REPORT_DESCRIPTOR.len() as u16).to_le_bytes()[..], REPORT_DESCRIPTOR, &report].concat()
}
