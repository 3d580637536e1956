//! The release's .wac files, and the component that it composed.

use std::fs;

use usbstack_testkit::Run;

use crate::common::mount::EXFAT;
use crate::{dep, exercise, release, released_names, workplace};

/// `deps` gives the flags for a stack's source, each with a space before it.
fn each_stack_composes_and_runs(deps: fn(&str) -> String) {
    let folder = workplace();
    for name in released_names(".", ".wac") {
        let deps = deps(&fs::read_to_string(release().join(format!("{name}.wac"))).unwrap());
        folder.usbstack(&format!("compose release/{name}.wac -o {name}.wasm{deps}")).succeeds();
        let run = format!("run --allow all --dir .{deps} release/{name}.wac");
        match name.as_str() {
            "files-fat" => folder.assert_reads_tree(&format!("-i fat.img {run}")),
            "files-uas" => folder.assert_reads_tree(&format!("-i exfat.img --emulate uas {run}")),
            "files" | "files-cache" | "files-exfat-basic" | "files-read-only" | "files-trace" => {
                folder.assert_reads_tree(&format!("-i exfat.img {run}"))
            }
            "list" => exercise::lists(&folder, &run),
            "gamepad" | "xinput" => exercise::follows_pad(&folder, &name, &run),
            "serial" => exercise::echoes(&folder, &run),
            "mount" => exercise::mounts(&EXFAT, &format!("--write --stack release/{name}.wac{deps}")),
            "mount-read-only" => exercise::mounts(&EXFAT, &format!("--stack release/{name}.wac{deps}")),
            _ => panic!("say here how to run {name}.wac"),
        }
    }
}

#[test]
fn each_stack_composes_and_runs_with_todays_components() {
    each_stack_composes_and_runs(|_| String::new());
}

#[test]
fn each_stack_composes_and_runs_with_the_released_components() {
    each_stack_composes_and_runs(|source| {
        let packages = source.split("new usbstack:").skip(1).map(|rest| rest.split(' ').next().unwrap());
        packages.map(|name| format!(" {}", dep(name))).collect()
    });
}

#[test]
fn each_stack_is_still_built_in_under_its_name() {
    let folder = workplace();
    for name in released_names(".", ".wac") {
        folder.usbstack(&format!("compose {name}.wac -o {name}.wasm")).succeeds();
    }
}

#[test]
fn the_component_that_the_release_composed_runs() {
    let folder = workplace();
    for image in ["exfat.img", "fat.img"] {
        folder.assert_reads_tree(&format!("-i {image} run --allow all release/files-read-only.wasm"));
    }
}
