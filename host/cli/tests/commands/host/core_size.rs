//! The code that every component must trust stays small, and knows no device.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use usbstack_testkit::Run;

fn code(path: &Path) -> Vec<String> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| code(&entry.unwrap().path())).collect();
    }
    let source = fs::read_to_string(path).unwrap();
    source.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//")).map(String::from).collect()
}

/// The back-end trait is counted too, since the core's conversions live there.
const CORE: [&str; 2] = ["wasi-usb", "backend"];

#[test]
fn the_trusted_core_is_small() {
    let host = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let lines: usize = CORE.iter().map(|name| code(&host.join(name).join("src")).len()).sum();
    assert!((500..=2000).contains(&lines), "{lines} lines");
}

/// Of our crates it may link only itself and the table of class names, which grants are written in.
#[test]
fn the_trusted_core_links_no_driver_and_no_emulator() {
    let mut metadata = Command::new(env!("CARGO"));
    let metadata: Value = metadata.args(["metadata", "--no-deps", "--format-version=1"]).succeeds().parse().unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let mut unvisited = CORE.map(|name| format!("usbstack-{name}")).to_vec();
    let mut linked = BTreeSet::new();
    while let Some(name) = unvisited.pop() {
        let package = packages.iter().find(|package| package["name"] == *name).unwrap();
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        let ours = dependencies.filter(|dependency| dependency["path"].is_string() && dependency["kind"].is_null());
        unvisited.extend(ours.map(|dependency| dependency["name"].as_str().unwrap().to_owned()));
        linked.insert(name);
    }
    assert_eq!(Vec::from_iter(linked), ["usbstack-backend", "usbstack-classes", "usbstack-wasi-usb"]);
}
