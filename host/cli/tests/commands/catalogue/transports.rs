//! Which devices an added transport gets.

use usbstack_builtins::component;
use usbstack_testkit::Run;

use super::{both, described};
use crate::common::Folder;

fn with_transport(built_in: &str, description: &str) -> Folder {
    let folder = Folder::default().with_exfat();
    folder
        .write("mine.wasm", described(component(built_in).unwrap(), &format!("name = 'example:mine'\n{description}")));
    folder
}

#[test]
fn a_description_earns_a_transport_no_device_and_nothing_earns_it_a_keyboard() {
    let folder = with_transport("scsi-bot", "kind = 'storage-transport'\ninterfaces = ['08:*:*', '03:*:*']");
    let id = folder.json("-i exfat.img list --json")["id"].as_str().unwrap().to_owned();
    let line = |flags: &str| format!("-i exfat.img --driver mine.wasm {flags}").trim_end().to_owned();
    assert!(folder.stack(&line("")).starts_with("scsi-bot "));
    assert!(both(&mut folder.usbstack(&line("ls"))).1.contains(&format!("gets it only if you add -d {id}")));
    for flag in ["-d", "--allow"] {
        assert!(folder.stack(&line(&format!("{flag} {id}"))).starts_with("example:mine "));
    }
    folder.assert_reads_tree(&line(&format!("-d {id}")));

    assert!(folder.stack(&line("--allow all --emulate with-keyboard")).starts_with("scsi-bot "));
    folder.write("mine.wac", folder.usbstack(&line("--allow all compose")).succeeds());
    let message = folder.usbstack(&line("--allow all --emulate with-keyboard --stack mine.wac ls")).fails(1);
    assert!(message.contains("example:mine is not given") && message.contains("never gets a keyboard"), "{message}");
}

#[test]
fn a_transport_that_fails_is_named_and_the_next_one_is_tried() {
    let folder = with_transport("uas", "kind = 'storage-transport'\ninterfaces = ['08:*:*']");
    let (listing, said) = both(&mut folder.usbstack("-i exfat.img --driver mine.wasm --allow all ls"));
    assert!(listing.starts_with("tree") && said.contains("example:mine cannot drive the stick"), "{said}");
}

#[test]
fn pads_and_serial_ports_take_added_drivers_too() {
    for (built_in, description, device, stack) in [
        ("cdc-acm", "kind = 'serial-transport'\ninterfaces = ['02:02:*']", "serial --allow all", "example:mine serial"),
        ("count-serial", "kind = 'serial-layer'", "serial --trust example:mine", "cdc-acm example:mine serial"),
        (
            "xinput",
            "kind = 'gamepad-transport'\ninterfaces = ['ff:5d:01']",
            "xinput --allow all",
            "example:mine gamepad",
        ),
        ("hid-gamepad", "kind = 'gamepad-driver'\nids = ['18d1:9400']", "gamepad", "usb-hid example:mine gamepad"),
        ("hid-gamepad", "kind = 'gamepad-driver'", "gamepad", "usb-hid hid-gamepad gamepad"),
    ] {
        let folder = Folder::default();
        folder.write(
            "mine.wasm",
            described(component(built_in).unwrap(), &format!("name = 'example:mine'\n{description}")),
        );
        assert_eq!(folder.stack(&format!("--driver mine.wasm --emulate {device}")), stack);
    }
    let folder = with_transport("hid-gamepad", "kind = 'gamepad-driver'\nids = ['18d1:9400']");
    let said = folder.usbstack("--emulate gamepad-brief --driver mine.wasm --stats gamepad --json --no-wait").fails(3);
    assert!(said.contains("driver -> app"), "{said}");
}
