//! The user's own wiring, joined layers, and imports that a composition leaves open.

use usbstack_builtins::{COMPONENTS, component};
use usbstack_catalogue::{Catalogue, Driver, Origin};
use usbstack_compose::{Audit, Composer, Power};
use usbstack_testkit::Run;

use crate::common::Folder;
use crate::compose::forge::{self, BLOCK, DEVICE, RUN, VOLUME};

const JOINED: &str = "package example:joined;
    let cache = new usbstack:cache { ... };
    let partitions = new usbstack:partition { block: cache.block, ... };
    let fs = new usbstack:exfat { block: partitions.block, ... };
    export fs.volume;";

#[test]
fn what_compose_writes_for_a_device_runs_on_it() {
    let folder = Folder::default().with_exfat();
    folder.usbstack("-i exfat.img compose -o mine.wac").succeeds();
    folder.usbstack("-i exfat.img compose -o mine.wasm").succeeds();
    assert_eq!(folder.usbstack("-i exfat.img compose").succeeds().as_bytes(), folder.read("mine.wac"));
    for line in ["--stack mine.wac", "--stack mine.wasm", "run --allow all mine.wasm", "run --allow all mine.wac"] {
        folder.assert_reads_tree(&format!("-i exfat.img {line}"));
    }
    folder.write("mine.wac", "// edited");
    assert!(folder.usbstack("-i exfat.img compose -o mine.wac").fails(1).contains("exists and differs"));
}

#[test]
fn one_wiring_serves_every_command() {
    let folder = Folder::default().with_exfat();
    folder.write(
        "bare.wac",
        JOINED.replace("cache { ... }", "cache { block: new usbstack:scsi-bot { ... }.block, ... }"),
    );
    for stack in ["bare.wac", "files-cache.wac", "mount.wac", "files-trace.wac"] {
        folder.assert_reads_tree(&format!("-i exfat.img --stack {stack}"));
        let info = folder.json(&format!("-i exfat.img --stack {stack} info --json"));
        assert_eq!(info["units"][0]["volumes"][0]["format"], "exFAT", "{stack}");
    }
    folder.usbstack("-i exfat.img --stack bare.wac mkdir ::/new").succeeds();
    assert!(folder.usbstack("-i exfat.img --stack files-fat.wac ls").fails(1).contains("this is exFAT"));
    assert!(
        folder.usbstack("-i exfat.img --stack files-read-only.wac rm ::/tree/empty").fails(1).contains("read-only")
    );
}

#[test]
fn a_dep_for_a_part_of_the_named_stacks_applies_whatever_is_on_the_stick() {
    let folder = Folder::default().with_fat();
    assert!(
        folder.guest("mirror").usbstack("-i fat.img --dep usbstack:exfat=mirror.wasm ls").succeeds().contains("color=")
    );
}

#[test]
fn powerless_layers_join_into_one_driver_without_trust() {
    let folder = Folder::default().with_exfat();
    folder.write("joined.wac", JOINED);
    folder.usbstack("compose joined.wac -o joined.wasm").succeeds();
    assert!(
        folder
            .usbstack("audit joined.wasm")
            .succeeds()
            .contains("a file-system driver: it makes volume of block, and has no signature")
    );
    folder.assert_reads_tree("-i exfat.img --dep usbstack:exfat=joined.wasm");
    let repair = "-i exfat.img --dep usbstack:exfat=joined.wasm repair";
    assert!(folder.usbstack(repair).fails(1).contains("it does not export `repair`"));
    folder.write("whole.wac", format!("{JOINED}\nexport fs.repair;"));
    folder.usbstack("compose whole.wac -o whole.wasm").succeeds();
    folder.usbstack(&repair.replace("joined", "whole")).succeeds();
    assert!(folder.usbstack("-i exfat.img --stack serial.wac ls").fails(1).contains("a stack for usbstack:serial"));
    assert!(folder.usbstack("run joined.wac").fails(1).contains("a driver goes in a stack"));

    // The offset hides the volume from the built-in driver.
    folder.guest("xor").sh("truncate -s 1M lost.img; cat exfat.img >> lost.img").succeeds();
    folder.write("shifted.wac", JOINED.replace("usbstack:cache", "local:xor"));
    folder.usbstack("compose shifted.wac --driver xor.wasm --set local:xor.skip=1048576 -o shifted.wasm").succeeds();
    folder.assert_reads_tree("-i lost.img --driver shifted.wasm");

    folder.write("greedy.wasm", forge::exfat_with(DEVICE));
    assert!(
        folder.usbstack("compose joined.wac --dep usbstack:exfat=greedy.wasm -o no.wasm").fails(1).contains("imports")
    );
}

#[test]
fn a_composed_stack_needs_no_settings_or_log_from_its_host() {
    let source = "package a:b; let t = new usbstack:scsi-bot { ... }; let x = new a:xor { block: t.block, ... };
        let fs = new usbstack:fat { block: x.block, ... }; export new usbstack:files { volume: fs.volume, ... }.run;";
    let stack =
        Composer::new(COMPONENTS).dep("a:xor", usbstack_test_artifacts::bytes("xor")).compose("b.wac", source).unwrap();
    stack.validate().unwrap();
    let whole = Audit::of_component("b.wasm", stack.bytes().into()).unwrap().parts.remove(0);
    assert!(
        whole.imports.iter().all(|import| !matches!(import.power, Some(Power::Settings | Power::Log | Power::Unknown)))
    );
}

#[test]
fn a_part_that_imports_an_extension_works_above_parts_that_lack_it() {
    let folder = Folder::default().with_exfat();
    let line = "-i exfat.img --dep usbstack:files=names-user.wasm --stats run --allow all files.wac";
    assert_eq!(folder.guest("names-user").usbstack(line).succeeds(), "exFAT features=0 link=None\n");
}

#[test]
fn an_extension_comes_from_the_part_below_if_that_has_it() {
    const NAMES: &str = "usbstack:extensions/names@0.1.0";
    let source = "package a:b; let fs = new a:fs { block: new a:transport { ... }.block }; export new a:app { volume: fs.volume, ... }.run;";
    let composer = Composer::new(COMPONENTS)
        .dep("a:transport", forge::component(&[DEVICE], &[BLOCK]))
        .dep("a:fs", forge::component(&[BLOCK], &[VOLUME, NAMES]))
        .dep("a:app", forge::component(&[VOLUME, NAMES], &[RUN]));
    // The stand-in has this marker. It is not needed, and `names` is no link of its own.
    let stack = composer.compose("b.wac", source).unwrap();
    assert!(!stack.bytes().windows(14).any(|bytes| bytes == b"fixed settings"));
    assert!(stack.links().iter().all(|link| link.interface != "names"));
}

#[test]
fn each_built_in_description_is_true_and_its_slot_is_enough() {
    for known in Catalogue::new(COMPONENTS).unwrap().drivers() {
        let bytes = component(known.package().strip_prefix("usbstack:").unwrap()).unwrap();
        let read = Driver::read("built-in.wasm".as_ref(), bytes.into(), Origin::BuiltIn).unwrap();
        assert_eq!((read.package(), read.part().unwrap().excess().count()), (known.package(), 0));
        assert!(read.description.has_signature() && !read.description.summary.is_empty(), "{}", read.package());
    }
}
