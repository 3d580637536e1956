//! What Wireshark makes of a capture. It needs `tshark`.

use std::path::Path;

use tempfile::NamedTempFile;
use usbstack_emulator::gadget::Isochronous;
use usbstack_native_tests::conformance::{Captured, Check, checks};
use usbstack_testkit::{Run, mkfs, noise, tool};

use crate::common::usbstack;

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

#[test]
fn handed_off_read_is_decoded_as_scsi_with_each_commands_data_before_its_status() {
    const SIZE: usize = 3 << 20;
    let folder = tempfile::tempdir().unwrap();
    let [image, original, file] = ["stick.img", "original", "read.pcap"].map(|name| folder.path().join(name));
    mkfs(&image, 16 << 20, &["mkfs.vfat"]);
    std::fs::write(&original, noise(1, SIZE)).unwrap();
    tool("mcopy").arg("-i").args([&image, &original]).arg("::/file").succeeds();

    for stick in [["--stick-speed", "high"], ["--stick-speed", "super"], ["--emulate", "uas"]] {
        usbstack(["sum", "::/file", "-i"]).arg(&image).args(stick).arg("--capture").arg(&file).succeeds();
        assert_well_formed(&file);
        let events =
            fields(&file, "scsi_sbc.opcode == 0x28", &["scsi_sbc.rdwr10.xferlen", "usb.data_len", "scsi.status"]);
        let mut bytes_read = 0;
        for command in events.chunks(3) {
            let bytes = command[0].split(' ').next().unwrap().parse::<usize>().unwrap() * 512;
            assert_eq!(command, [format!("{} 31", bytes / 512), bytes.to_string(), "13 0x00".into()], "{stick:?}");
            bytes_read += bytes;
        }
        assert!(bytes_read > SIZE, "{stick:?}: {bytes_read}");
    }
}

#[test]
fn capture_that_cannot_be_written_fails_the_command_with_one_line() {
    let full = usbstack(["list", "--emulate", "loopback", "--capture", "/dev/full"]).fails(1);
    assert!(full.starts_with("usbstack: cannot capture to /dev/full: No space") && full.lines().count() == 1, "{full}");
}
