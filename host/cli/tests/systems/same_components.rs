//! Every build holds the same components, and runs what another composed.

use usbstack_testkit::{Run, noise};

use crate::common::Desk;
use crate::{on_stick, sh, there};

#[test]
fn audit_prints_the_same_digests() {
    let desk = Desk::exfat();
    for stack in ["files.wac", "gamepad.wac", "serial.wac"] {
        let expected = desk.usbstack(&["audit", "--json", stack]).succeeds();
        assert!(expected.contains("sha256"));
        assert_eq!(there(&desk, &["audit", "--json", stack]).succeeds(), expected);
    }
    assert_eq!(on_stick(&desk, &["audit"]).succeeds(), desk.stick(&["audit"]).succeeds());
}

#[test]
fn export_and_new_write_the_same_files() {
    let both =
        "$USBSTACK export here; there export other; $USBSTACK new file-system here/my; there new file-system other/my";
    sh(&Desk::exfat(), &format!("{both}; diff -r here other"));
}

#[test]
fn a_stack_that_linux_composed_runs_unchanged() {
    let desk = Desk::holding(&[("file", &noise(1, 100_000))]);
    sh(
        &desk,
        "$USBSTACK compose -o stack.wasm; there run --allow all stack.wasm cat ::/file | cmp - tree/file
        there compose -o theirs.wasm; cmp stack.wasm theirs.wasm",
    );
}

#[test]
fn a_driver_is_kept_and_removed() {
    let desk = Desk::exfat();
    let driver = usbstack_test_artifacts::path("xor");
    std::fs::copy(driver, desk.path("xor.wasm")).unwrap();
    there(&desk, &["driver", "add", "xor.wasm"]).succeeds();
    assert!(there(&desk, &["driver", "list"]).succeeds().contains("xor"));
    there(&desk, &["driver", "remove", "xor"]).succeeds();
    assert_eq!(desk.sh("ls drivers"), "");
}
