//! Our components and WIT with tools that we did not write: wac, cargo-component, wit-bindgen and clang.

#[path = "../common/mod.rs"]
mod common;

use std::env;
use std::process::Command;

use usbstack_builtins::COMPOSITIONS;
use usbstack_testkit::Run;

use crate::common::{Folder, binary_folder, commands_of, environment};

const GUIDE: &str = include_str!("../../../../docs/drivers-without-the-kit.md");
/// The templates are outside the workspace, and compile only once the guide has generated their bindings.
const LINT_TEMPLATES: &str = r#"
    (cd "$ROOT/templates/driver"; rustfmt --edition 2021 < src/lib.rs | diff src/lib.rs -)
    (cd empty/driver; cargo clippy --target wasm32-unknown-unknown -- -D warnings)
    clang-tidy --warnings-as-errors='*' --checks='bugprone-*,-bugprone-easily-swappable-parameters' \
        empty/c-driver/offset.c -- --target=wasm32-wasi"#;

/// A shell with `usbstack` and the tools that `tools/install-tools` installs.
fn shell(folder: &Folder, script: &str) -> Command {
    let tools = env::var("USBSTACK_TOOLS").expect("USBSTACK_TOOLS is not set; run this through ./justw");
    let mut command = folder.sh(&format!("PATH=$BUILT:$TOOLS/bin:$PATH\n{script}"));
    command.env("BUILT", binary_folder()).env("TOOLS", tools).envs(environment());
    command.env_remove("CARGO_TARGET_DIR");
    command
}

#[test]
fn every_composition_runs_when_wac_composes_it() {
    let folder = Folder::default().with_exfat().with_fat();
    folder.usbstack("export out").succeeds();
    for (name, _) in COMPOSITIONS {
        shell(&folder, &format!("cd out; wac compose {name} -o ../{name}.wasm")).succeeds();
        let run = |devices: &str| format!("run --allow all {devices} {name}.wasm");
        // Some applications go on until their reader leaves.
        let first_line = |devices: &str, arguments: &str| {
            let command = format!("echo hello | timeout 120 usbstack {} {arguments}", run(devices));
            shell(&folder, &format!("{{ {command} || true; }} | head -n 1")).succeeds()
        };
        match *name {
            "files-fat.wac" => folder.assert_reads_tree(&run("-i fat.img")),
            "files-uas.wac" => folder.assert_reads_tree(&run("-i exfat.img --emulate uas")),
            _ if name.starts_with("files") => folder.assert_reads_tree(&run("-i exfat.img")),
            "list.wac" => assert!(first_line("-i fat.img", "").starts_with("Bus 001 Device")),
            "gamepad.wac" => assert!(first_line("--emulate gamepad", "--json").starts_with('{')),
            "xinput.wac" => assert!(first_line("--emulate xinput", "--json").starts_with('{')),
            "serial.wac" => assert_eq!(first_line("--emulate serial", ""), "hello\n"),
            // Only `usbstack mount` can call it, but `run` gets as far as instantiating it.
            _ if name.starts_with("mount") => {
                assert!(folder.usbstack(&run("-i fat.img")).fails(1).contains("not a command"))
            }
            _ => panic!("say here how to run {name}"),
        }
    }
}

#[test]
fn the_guides_commands_build_a_rust_driver_and_a_c_driver_that_work() {
    let folder = Folder::default().with_exfat();
    let printed = shell(&folder, &format!("mkdir empty; cd empty\n{}", commands_of(GUIDE))).succeeds();
    assert!(printed.lines().any(|line| line == "whole.bin"), "{printed}");
    assert!(printed.lines().any(|line| line.starts_with("└─whole unit") && line.contains("example:raw")), "{printed}");

    shell(&folder, LINT_TEMPLATES).env("ROOT", concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).succeeds();

    // What the guide's `wasm-tools component new` does.
    let core = folder.read("empty/c-driver/core.wasm");
    folder.write("offset.wasm", wit_component::ComponentEncoder::default().module(&core).unwrap().encode().unwrap());
    folder.sh("truncate -s 1M lost.img; cat exfat.img >> lost.img").succeeds();
    folder.usbstack("-i lost.img ls").fails(1);
    folder.assert_reads_tree("-i lost.img --driver offset.wasm");
    folder.assert_reads_tree("-i lost.img --stats --dep usbstack:partition=offset.wasm");
    folder.usbstack("-i lost.img --dep usbstack:partition=offset.wasm mkdir ::/new").succeeds();
    let checked = folder.sh("tail -c +1048577 lost.img > found.img; fsck.exfat -n found.img").succeeds();
    assert!(checked.contains("clean. directories 4"), "{checked}");
}
