//! What the built-in components import, and that the built-in stacks compose.

use std::collections::BTreeSet;

use usbstack_builtins::{COMPONENTS, COMPOSITIONS, WIT};
use usbstack_catalogue::Catalogue;
use usbstack_compose::{Audit, Composer, Power};

/// Its links' short names and its powers, but for those that only reach what is its own.
fn reach(name: &str, bytes: &[u8]) -> String {
    let audit = Audit::of_component(name, bytes.into()).unwrap();
    let words = audit.parts[0].imports.iter().filter_map(|import| match import.power.unwrap() {
        Power::Transfers | Power::Streams | Power::Settings | Power::Log => None,
        Power::Unknown => import.interface.split('@').next().unwrap().rsplit('/').next().map(str::to_owned),
        power => Some(power.to_string()),
    });
    Vec::from_iter(BTreeSet::from_iter(words)).join(" ")
}

#[test]
fn each_component_imports_only_what_its_job_needs() {
    let catalogue = Catalogue::new(COMPONENTS).unwrap();
    for (name, bytes) in COMPONENTS {
        let driver = catalogue.get(&format!("usbstack:{name}"));
        let expected = match *name {
            _ if let Some(driver) = driver => driver.kind().takes().unwrap_or("devices timer"),
            "partition" | "exfat-basic" | "cache" | "read-only" | "storage-probe" | "raw" | "new-table" => "block",
            "volume-select" => "first second",
            "mount" => "volume",
            "storage-types" | "defaults" => "",
            "usb-trace" => "devices stderr",
            "files" => "arguments folders stderr stdin stdout volume wall-clock",
            "copy-target" => "arguments stderr stdin stdout volume",
            "disk" => "arguments block stderr stdin stdout wall-clock",
            "repair" => "arguments repair stderr stdout wall-clock",
            "list" => "arguments devices stderr stdout timer",
            "gamepad" => "arguments gamepad stderr stdout",
            "gamepad-learn" => "arguments reports stderr stdout",
            "serial" => "arguments serial stderr stdin stdout",
            "count-volume" => "timer volume",
            _ if let Some(link) = name.strip_prefix("count-") => &format!("{link} timer"),
            _ => panic!("say here what {name} may import: {}", reach(name, bytes)),
        };
        assert_eq!(reach(name, bytes), expected, "{name}");
    }
}

#[test]
fn every_stack_is_valid_untrusted_and_the_same_each_time() {
    for (name, source) in COMPOSITIONS {
        for composer in [Composer::new(COMPONENTS), Composer::new(COMPONENTS).count_links()] {
            let [first, second] = [(); 2].map(|()| composer.compose(name, source).unwrap());
            first.validate().unwrap_or_else(|error| panic!("{name}: {error}"));
            assert!(first.bytes() == second.bytes(), "{name} would miss the compile cache");
        }
    }
}

#[test]
fn every_link_of_our_drivers_can_be_counted() {
    for (name, source) in COMPOSITIONS {
        for link in Composer::new(COMPONENTS).count_links().compose(name, source).unwrap().links() {
            let is_ours = ["block", "volume", "reports", "gamepad", "serial"].contains(&link.interface.as_str());
            assert_eq!(link.counter.is_some(), is_ours, "{name}: {link:?}");
        }
    }
}

/// Its reads and writes carry plain bytes, and it cannot format.
#[test]
fn the_mounts_interface_otherwise_has_the_functions_of_volume() {
    let functions = |wit: &'static str| -> BTreeSet<_> {
        let differs = |line: &&str| ["read:", "write:", "format:"].iter().any(|name| line.starts_with(name));
        wit.lines().map(str::trim).filter(|line| line.contains(": func(") && !differs(line)).collect()
    };
    let [volume, mount] = ["storage/volume.wit", "mount/mount.wit"]
        .map(|name| functions(WIT.iter().find(|(path, _)| *path == name).unwrap().1));
    assert!(volume.len() > 10 && volume.is_subset(&mount), "{:?}", volume.difference(&mount));
}
