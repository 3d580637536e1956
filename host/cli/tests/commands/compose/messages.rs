//! Bad input, against the golden files in `messages/`. `USBSTACK_BLESS=1` rewrites them.

use std::path::Path;
use std::{env, fs};

use usbstack_builtins::{component, composition};
use usbstack_testkit::Run;

use super::forge::{self, DEVICE, RUN, exfat_with, renamed};
use crate::common::Folder;

fn assert_golden(name: &str, message: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/commands/compose/messages/{name}.txt"));
    if env::var_os("USBSTACK_BLESS").is_some() {
        fs::write(&file, message).unwrap();
    }
    assert_eq!(message, fs::read_to_string(file).unwrap(), "{name}");
    assert_eq!(message.lines().count(), 1, "{name}");
}

#[test]
fn a_bad_component_is_named_with_its_fix_before_anything_runs() {
    let exfat = component("exfat").unwrap();
    let cases = [
        ("imports-devices", exfat_with(DEVICE)),
        ("imports-folders", exfat_with("wasi:filesystem/preopens@0.2.0")),
        ("imports-stdout", exfat_with("wasi:cli/stdout@0.2.0")),
        ("imports-unknown", exfat_with("example:keys/store@1.0.0")),
        ("wrong-import", component("scsi-bot").unwrap().into()),
        ("wrong-export", component("cache").unwrap().into()),
        ("wrong-functions", forge::component(&[forge::BLOCK], &[forge::VOLUME])),
        ("wrong-version", renamed(exfat, "storage/block@0.1.0", "storage/block@0.2.0")),
        ("wrong-usb-version", renamed(exfat, "@0.2.1", "@0.3.0")),
        ("core-module", wat::parse_str("(module)").unwrap()),
        ("cut-short", exfat[..20].into()),
        ("not-wasm", b"\x7fELF".into()),
    ];
    let folder = Folder::default();
    folder.write("stick.img", [0; 4096]);
    for (name, bytes) in cases {
        folder.write("my.wasm", bytes);
        assert_golden(name, &folder.usbstack("-i stick.img --dep usbstack:exfat=my.wasm ls").fails(1));
    }
}

#[test]
fn a_bad_composition_is_named_with_its_place_by_compose_and_by_audit() {
    let files = composition("files.wac").unwrap();
    let trace = composition("files-trace.wac").unwrap();
    let cases = [
        ("syntax", files.replace("transport.block,", "transport.block")),
        ("missing-package", files.replace("usbstack:exfat", "example:ntfs")),
        ("missing-argument", files.replace("{ ... }", "{}")),
        ("unwired", files.replace("block: transport.block, ", "")),
        ("mixed-transfers", trace.replace("transport.block, transfers, types,", "transport.block,")),
        (
            "import-conflict",
            format!(r#"{files} import t as "wasi:usb/transfers@0.2.0": interface {{ await-transfer: func(); }};"#),
        ),
        ("deep", format!("package a:b; let a = {}", "(".repeat(100_000))),
    ];
    let folder = Folder::default();
    for (name, source) in cases {
        for saved in [format!("\u{feff}{}", source.replace('\n', "\r\n")), source] {
            folder.write("my.wac", saved);
            assert_golden(name, &folder.usbstack("compose my.wac -o my.wasm").fails(1));
        }
        assert!(!folder.join("my.wasm").exists());
        // It goes on to name the other parts that are at fault.
        assert_golden(name, folder.usbstack("audit my.wac").fails(1).split_inclusive('\n').next().unwrap());
    }
}

#[test]
fn a_bad_command_line_is_named() {
    let folder = Folder::default();
    folder.write("module.wasm", wat::parse_str("(module)").unwrap());
    folder.write("driver.wasm", component("cache").unwrap());
    folder.write("utf16.wac", b"\xff\xfep\0");
    for (name, line) in [
        ("misspelt-dep", "audit files-exfat-basic.wac --dep usbstack:exfta=cache"),
        ("dep-on-finished", "run --dep usbstack:exfat=cache driver.wasm"),
        ("run-core-module", "run module.wasm"),
        ("run-driver", "run driver.wasm"),
        ("no-extension", "audit files"),
        ("utf16", "audit utf16.wac"),
    ] {
        assert_golden(name, &folder.usbstack(line).fails(1));
    }
}

#[test]
fn compose_never_writes_over_a_composition() {
    let (folder, source) = (Folder::default(), composition("files.wac").unwrap());
    for name in ["my.wac", "MY.WAC"] {
        folder.write(name, source);
        let message = folder.usbstack(&format!("compose {name} -o {name}")).fails(1);
        assert_eq!(message, format!("usbstack: {name} is a composition's name; write the component to a .wasm file\n"));
        assert_eq!(folder.read(name), source.as_bytes());
    }
}

#[test]
fn a_file_saved_on_windows_gives_the_same_component() {
    let folder = Folder::default();
    folder.write("windows.wac", format!("\u{feff}{}", composition("files.wac").unwrap().replace('\n', "\r\n")));
    folder.usbstack("compose windows.wac -o windows.wasm").succeeds();
    folder.usbstack("compose files.wac -o unix.wasm").succeeds();
    assert!(folder.read("windows.wasm") == folder.read("unix.wasm"));
}

#[test]
fn a_trap_names_the_module_that_it_was_in_and_never_its_caller() {
    let folder = Folder::default();
    for (name, culprit) in [("", "a component"), (r#"(@name "my_driver-0123abcd.wasm")"#, "my-driver")] {
        let text = format!(
            r#"(component
                (core module {name} (func (export "f") unreachable))
                (core instance $inner (instantiate 0))
                (core module $caller
                    (import "inner" "f" (func $f))
                    (func (export "run") (result i32) call $f i32.const 0))
                (core instance $outer (instantiate $caller (with "inner" (instance $inner))))
                (func $run (result (result)) (canon lift (core func $outer "run")))
                (instance $own (export "run" (func $run)))
                (export "{RUN}" (instance $own)))"#
        );
        folder.write("traps.wasm", wat::parse_str(text).unwrap());
        let message = folder.usbstack("run traps.wasm").fails(134);
        assert!(message.starts_with(&format!("usbstack: {culprit} was stopped: ")), "{message}");
    }
}
