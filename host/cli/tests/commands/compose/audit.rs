//! `audit` and `export`.

use serde_json::{Value, json};
use usbstack_testkit::Run;

use super::forge::{DEVICE, exfat_with};
use crate::common::Folder;

#[test]
fn the_digests_and_sizes_are_those_of_the_exported_files() {
    let folder = Folder::default();
    folder.usbstack("export out").succeeds();
    let audit: Value = serde_json::from_str(&folder.usbstack("audit --json out/files.wac").succeeds()).unwrap();
    let (tree, graph) =
        (folder.usbstack("audit files.wac").succeeds(), folder.usbstack("audit --graph files.wac").succeeds());
    for part in audit["parts"].as_array().unwrap() {
        let package = part["package"].as_str().unwrap();
        let file = format!("out/deps/{}.wasm", package.replace(':', "/"));
        let digest = folder.sh(&format!("sha256sum {file}")).succeeds();
        assert_eq!((&part["sha256"], &part["size"]), (&json!(digest[..64]), &json!(folder.read(&file).len())));
        assert_eq!(tree.matches(&digest[..16]).count(), 1, "{tree}");
        assert!(graph.contains(package), "{graph}");
    }
    let link = json!({ "interface": "usbstack:storage/block@0.1.0", "supplier": 0, "power": null, "allowed": true });
    assert!(audit["parts"][1]["imports"].as_array().unwrap().contains(&link));
    assert!(graph.contains("part1 -> part0") && graph.contains("part0 -> host") && !graph.contains("part1 -> host"));
}

#[test]
fn a_refused_stack_is_still_shown() {
    let folder = Folder::default();
    folder.write("my.wasm", exfat_with(DEVICE));
    let mut audit = folder.usbstack("audit files.wac --dep usbstack:exfat=my.wasm");
    assert!(audit.fails(1).contains("usbstack:exfat imports wasi:usb/device"));
    assert!(String::from_utf8(audit.output().unwrap().stdout).unwrap().contains("powers: devices (REFUSED)"));
    assert!(audit.args(["--trust", "usbstack:exfat"]).succeeds().contains("powers: devices (trusted)"));
}

#[test]
fn json_names_every_refused_part() {
    let folder = Folder::default();
    folder.write("my.wasm", exfat_with(DEVICE));
    let mut audit = folder.usbstack("audit --json files.wac --dep usbstack:exfat=my.wasm --dep usbstack:fat=my.wasm");
    let output = audit.output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let refusals = report["refusals"].as_array().unwrap();
    assert_eq!((output.status.code(), refusals.len()), (Some(1), 2), "{report}");
    for (refusal, package) in refusals.iter().zip(["usbstack:exfat", "usbstack:fat"]) {
        assert!(refusal.as_str().unwrap().contains(&format!("{package} imports {DEVICE}")), "{refusal}");
    }
}

#[test]
fn a_finished_component_shows_its_outer_imports_only() {
    let folder = Folder::default();
    folder.usbstack("compose files.wac -o app.wasm").succeeds();
    let tree = folder.usbstack("audit app.wasm").succeeds();
    assert!(
        tree.contains("powers: devices, timer") && tree.contains("finished component") && !tree.contains("exfat"),
        "{tree}"
    );
}

#[test]
fn a_lone_driver_is_shown_as_what_it_is_with_the_powers_that_it_may_not_have() {
    let folder = Folder::default();
    folder.write("driver.wasm", usbstack_builtins::component("cache").unwrap());
    let tree = folder.usbstack("audit driver.wasm").succeeds();
    assert!(tree.contains("powers: none") && tree.contains("This is a block-layer driver"), "{tree}");
    folder.write("driver.wasm", exfat_with(DEVICE));
    let tree = folder.usbstack("audit driver.wasm").succeeds();
    assert!(tree.contains("powers: devices (REFUSED)") && tree.contains("This is a file-system driver"), "{tree}");
}

#[test]
fn exporting_again_keeps_an_edited_file_unless_forced() {
    let folder = Folder::default();
    for _ in 0..2 {
        folder.usbstack("export out").succeeds();
    }
    folder.write("out/driver/src/lib.rs", "mine");
    assert!(folder.usbstack("export out").fails(1).contains("lib.rs exists and differs"));
    assert_eq!(folder.read("out/driver/src/lib.rs"), b"mine");
    folder.usbstack("export --force out").succeeds();
    assert_ne!(folder.read("out/driver/src/lib.rs"), b"mine");
}
