//! What Wireshark makes of a capture. It needs `tshark`.

mod captured;

use std::path::Path;

use captured::Captured;
use tempfile::NamedTempFile;
use usbstack_conformance::{Check, checks};
use usbstack_emulator::gadget::Isochronous;
use usbstack_testkit::{Run, tool};

/// A line for each event that passes `filter`.
fn fields(file: &Path, filter: &str, fields: &[&str]) -> Vec<String> {
    let mut tshark = tool("tshark");
    tshark.arg("-r").arg(file).args(["-Y", filter, "-T", "fields", "-E", "separator=/s"]);
    let lines = tshark.args(fields.iter().flat_map(|field| ["-e", field])).succeeds();
    lines.lines().map(|line| line.trim().into()).collect()
}

fn assert_well_formed(file: &Path) {
    let unpaired = "usb.urb_type == 'C' && !usb.request_in";
    assert_eq!(fields(file, &format!("_ws.malformed || ({unpaired})"), &["frame.number"]), [""; 0]);
}

fn record(check: Check) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    Captured::new(file.path()).record(check).unwrap();
    assert_well_formed(file.path());
    file
}

#[test]
fn descriptors_are_decoded_and_large_transfers_are_whole() {
    let file = record(checks::data::large_bulk_transfers_keep_their_bytes);
    let shown = ["usb.idProduct", "usb.bEndpointAddress", "usb.data_len"];
    assert_eq!(
        fields(file.path(), "usb.data_len > 0", &shown),
        ["0x000a  18", "0x81,0x02 32", "1048576", "1048576", "4096"]
    );
}

#[test]
fn stalls_and_their_clearing_are_shown() {
    let file = record(checks::data::stall_fails_transfers_until_it_is_cleared);
    let shown = ["usb.endpoint_address", "usb.setup.wEndpoint"];
    let events = fields(file.path(), "usb.urb_status == -32 || usb.setup.bRequest == 1", &shown);
    assert_eq!(events, ["0x81", "0x81", "0x00 129", "0x02", "0x02", "0x00 2"]);
}

#[test]
fn dropped_transfers_are_shown_as_cancelled() {
    let file = record(checks::early_end::dropped_transfer_takes_no_data);
    assert_eq!(fields(file.path(), "usb.urb_status == -104", &["usb.endpoint_address"]), ["0x81"; 80]);
}

#[test]
fn isochronous_packets_are_told_apart() {
    let file = record(checks::isochronous::isochronous_in_joins_short_packets);
    let hex = |frame| Isochronous::packet(frame).iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let first = fields(file.path(), "usb.iso.data", &["usb.iso.data"]).remove(0);
    assert_eq!(first, (0..20).map(hex).collect::<Vec<_>>().join(","));
}
