//! Capturing changes nothing for the driver, even when the file cannot be written.

use std::fs::File;
use std::io::ErrorKind;
use std::sync::Arc;

use usbstack_capture::Capture;
use usbstack_emulator::Emulator;
use usbstack_native_tests::conformance::{Captured, Check, checks};
use usbstack_testkit::{Run, tool};

fn through_a_capture(_: &str, check: Check) {
    let file = tempfile::NamedTempFile::new().unwrap();
    Captured::new(file.path()).record(check).unwrap();
}

usbstack_native_tests::conformance_tests!(through_a_capture: common, isochronous_in, streams, kernel_drivers);

#[test]
fn write_error_fails_no_transfer_and_is_reported_at_the_end() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    tool("mkfifo").arg(&pipe).succeeds();
    let reader = File::options().read(true).write(true).open(&pipe).unwrap();
    let rig = Captured::new(&pipe);
    drop(reader);
    let error = rig.record(checks::data::large_bulk_transfers_keep_their_bytes).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BrokenPipe);
}

#[test]
fn earlier_capture_is_replaced_but_no_other_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let start = || Capture::new(Arc::new(Emulator::new()), file.path()).map(drop).map_err(|error| error.kind());
    assert_eq!([start(), start()], [Ok(()); 2]);
    for contents in [&b"note"[..], &[0; 4096]] {
        std::fs::write(file.path(), contents).unwrap();
        assert_eq!(start(), Err(ErrorKind::AlreadyExists));
        assert_eq!(std::fs::read(file.path()).unwrap(), contents);
    }
}
