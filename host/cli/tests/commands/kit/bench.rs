use serde_json::Value;
use usbstack_testkit::Run;

use super::folder_with;
use crate::common::Folder;

fn json(folder: &Folder, line: &str) -> Value {
    folder.usbstack(&format!("bench --json {line}")).succeeds().parse().unwrap()
}

/// The interval of the last stack's speed.
fn interval(results: &Value) -> std::ops::RangeInclusive<f64> {
    let speed = &results["stacks"].as_array().unwrap().last().unwrap()["speed"];
    speed["low"].as_f64().unwrap()..=speed["high"].as_f64().unwrap()
}

#[test]
fn a_stack_against_itself_has_the_speed_1_and_a_slower_one_has_not() {
    let folder = folder_with(&["xor"]);
    // An interval misses one time in twenty.
    assert!((0..4).any(|_| interval(&json(&folder, "-i exfat.img files.wac files.wac")).contains(&1.0)));

    let wiring = folder.usbstack("-i exfat.img compose").succeeds();
    folder.write("xor.wac", wiring.replace("usbstack:read-only", "example:xor"));
    let results = json(&folder, "-i exfat.img --rounds 10 --dep example:xor=xor.wasm files.wac xor.wac");
    assert!(*interval(&results).end() < 0.9, "{results}");
    assert!(results["output"].as_str().unwrap().starts_with("4 files, 2505001 bytes, digest "), "{results}");
    assert_eq!(results["stacks"][1]["rounds"].as_array().unwrap().len(), 10);
}

#[test]
fn each_workload_runs_on_a_monolith_and_a_driver_and_leaves_the_image_alone() {
    let folder = folder_with(&["workload-monolith", "flawed-fs"]);
    folder.sh("truncate -s 32M large.img; mkfs.exfat large.img").succeeds();
    let before = folder.read("large.img");
    for (flags, output) in [
        ("-i exfat.img --workload list", "4 files, 2505001 bytes"),
        ("-i large.img --workload write --size 3M", "1 files, 3145728 bytes"),
        ("-i large.img --workload write-tree", "1200 files, "),
    ] {
        let results = json(&folder, &format!("{flags} --rounds 10 workload-monolith.wasm flawed-fs.wasm"));
        assert!(results["output"].as_str().unwrap().starts_with(output), "{results}");
    }
    assert!(folder.read("large.img") == before);
}

#[test]
fn a_monolith_that_lacks_the_settings_of_its_driver_is_named() {
    let folder = folder_with(&["workload-monolith", "flawed-fs"]);
    let line = "-i exfat.img --set example:flawed.flaw=none bench --rounds 10 workload-monolith.wasm flawed-fs.wasm";
    let output = folder.usbstack(line).output().unwrap();
    let told = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && told.contains("workload-monolith.wasm reads no settings"), "{told}");
}

#[test]
fn a_stack_that_reads_or_writes_wrongly_gets_no_figure() {
    let folder = folder_with(&["flawed-fs"]);
    for (flags, cause) in [
        ("example:flawed.flaw=held-is-zeros", "but files.wac gave"),
        ("example:flawed.flaw=misplaces-writes --workload write --size 2M", "what flawed.wac wrote does not read back"),
    ] {
        folder.write(
            "flawed.wac",
            usbstack_builtins::composition("files.wac").unwrap().replace("usbstack:exfat", "example:flawed"),
        );
        let line = format!("-i exfat.img bench --driver flawed-fs.wasm files.wac flawed.wac --set {flags}");
        let output = folder.usbstack(&line).output().unwrap();
        assert!(output.stdout.is_empty() && String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn own_applications_are_compared_by_their_output_and_the_page_shows_names_as_text() {
    let folder = folder_with(&["gamepad-monolith"]);
    folder.usbstack("--emulate gamepad-brief --capture pad.pcap gamepad --no-wait").fails(3);
    folder.write("<b>.wac", usbstack_builtins::composition("gamepad.wac").unwrap());
    let line = "--replay pad.pcap bench gamepad-monolith.wasm <b>.wac --rounds 10 --own";
    let table = folder.usbstack(&format!("{line} --exit-code 3 --html page.html -- --json --no-wait")).succeeds();
    assert!(table.starts_with("own --json --no-wait, in 10 rounds: ") && table.lines().count() == 4, "{table}");
    let page = String::from_utf8(folder.read("page.html")).unwrap();
    assert!(page.contains("<svg") && page.contains("&lt;b&gt;.wac") && !page.contains("<b>"), "{page}");
    assert!(folder.usbstack(&format!("{line} -- --no-wait")).fails(1).contains("ended with the exit code 3"));
}

#[test]
fn what_cannot_be_measured_is_refused() {
    let folder = folder_with(&["mirror"]);
    folder.sh("truncate -s 8M empty.img; mkfs.exfat empty.img").succeeds();
    folder.usbstack("compose files.wac -o files.wasm").succeeds();
    for (line, code, cause) in [
        ("bench files.wac", 2, "emulated devices only"),
        ("-i empty.img bench files.wac", 1, "the volume has no file"),
        ("-i exfat.img bench files.wasm", 1, "does not take a workload"),
        ("-i exfat.img bench list.wac", 1, "has an application of its own"),
        ("-i exfat.img bench mirror.wasm", 1, "the device does not get local:mirror"),
        ("-i exfat.img bench files.wac --dep usbstack:ntfs=fat", 1, "no stack has it"),
        ("-i exfat.img bench files.wac --html exfat.img", 1, "exfat.img"),
    ] {
        let said = folder.usbstack(line).fails(code);
        assert!(said.contains(cause), "{line}: {said}");
    }
}
