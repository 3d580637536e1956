//! What a driver's panic shows.

use usbstack_testkit::Run;

use crate::common::Folder;

const LS: &str = "-i exfat.img --dep usbstack:partition=panicky.wasm ls";

fn folder() -> Folder {
    let folder = Folder::default().with_exfat();
    folder.write("panicky.wasm", usbstack_test_artifacts::bytes("panicky"));
    folder
}

#[test]
fn a_panic_shows_its_place_and_its_message_as_text_and_its_functions_by_name() {
    let folder = folder();
    let said = "usbstack: panicky was stopped: usbstack:partition panicked at \
        tests/guests/src/bin/panicky.rs:12:5: lost \\u{1b}[2J\n";
    assert_eq!(folder.usbstack(LS).fails(134), said);
    let traced = folder.usbstack(LS).env("USBSTACK_BACKTRACE", "1").fails(134);
    assert!(traced.starts_with(said) && traced.contains("  in panicky::give_up (panicky)\n"), "{traced}");
    assert!(!traced.contains("in _ZN") && !traced.contains("in _R"), "{traced}");
}

#[test]
fn the_panic_of_a_part_that_holds_a_secret_is_withheld() {
    let folder = folder();
    folder.write("key", "hunter2");
    let said = folder.usbstack(&format!("{LS} --log --key-file usbstack:partition=key")).fails(134);
    assert!(said.contains("panicked; the text is withheld") && !said.contains("hunter2"), "{said}");
}
