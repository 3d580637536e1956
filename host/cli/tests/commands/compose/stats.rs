//! `--stats`.

use usbstack_testkit::Run;

use crate::common::{Folder, LARGE};

/// The words of each row that follow the link's name.
fn table(folder: &Folder, line: &str) -> Vec<(String, Vec<String>)> {
    let output = folder.usbstack(line).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{stderr}");
    let rows =
        stderr.lines().skip_while(|line| !line.starts_with("link ")).skip(1).take_while(|row| !row.is_empty()).map(
            |row| {
                let (link, rest) = row.split_once("  ").unwrap();
                (link.to_owned(), rest.split_whitespace().map(str::to_owned).collect())
            },
        );
    rows.collect()
}

#[test]
fn a_files_bytes_are_handed_off_on_every_link_and_copied_in_once() {
    let folder = Folder::default().with_exfat();
    let rows = table(&folder, "-i exfat.img --stats sum ::/tree/large.bin");
    let counts = |link: &str| -> Vec<u64> {
        let (_, words) = rows.iter().find(|(name, _)| name == link).unwrap_or_else(|| panic!("{link}: {rows:?}"));
        words[1..].iter().map(|word| word.parse().unwrap()).collect()
    };
    let metadata = 0..200_000;
    assert!(metadata.contains(&(counts("host")[1] - LARGE)), "{rows:?}");
    for link in ["transport -> guard", "guard -> exfat"] {
        assert!(metadata.contains(&counts(link)[1]) && metadata.contains(&(counts(link)[2] - LARGE)), "{rows:?}");
    }
    assert_eq!(counts("exfat -> app")[1..], [0, LARGE]);
    assert_eq!(rows.len(), 4, "{rows:?}");
}

#[test]
fn a_finished_component_shows_the_host_link_only() {
    let folder = Folder::default();
    assert!(folder.usbstack("compose list.wac -o list.wasm").status().unwrap().success());
    let rows = table(&folder, "run --stats list.wasm");
    assert_eq!(Vec::from_iter(rows.iter().map(|(link, _)| link)), ["host"]);
}

#[test]
fn a_link_of_another_interface_is_not_counted() {
    let folder = Folder::default();
    let source = "package test:traced;
        let tracer = new usbstack:usb-trace { ... };
        let app = new usbstack:list { device: tracer.device, hotplug: tracer.hotplug, transfers: tracer.transfers, ... };
        export app.run;";
    folder.write("traced.wac", source);
    let rows = table(&folder, "run --stats traced.wac");
    assert!(rows.contains(&("tracer -> app".into(), ["device", "not", "counted"].map(Into::into).into())), "{rows:?}");
}

#[test]
fn the_parts_times_add_up_and_a_slow_stick_shows_in_the_transport() {
    let folder = Folder::default().with_exfat();
    // 2.5 MB at 40 MB/s.
    let output =
        folder.usbstack("-i exfat.img --pace --stick-speed high --stats cat ::/tree/large.bin").output().unwrap();
    let tables = String::from_utf8(output.stderr).unwrap();
    let milliseconds = |part: &str| -> f64 {
        let row = tables.split("\n\n").last().unwrap().lines().find(|row| row.starts_with(part)).expect(&tables);
        row.split_whitespace().nth_back(1).unwrap().parse().expect(&tables)
    };
    let sum: f64 = ["transport", "guard", "exfat", "app"].map(milliseconds).iter().sum();
    assert!((sum - milliseconds("in all")).abs() < 0.01 && milliseconds("transport") > 30.0, "{tables}");
    assert!(milliseconds("measuring added at least") > 0.0, "{tables}");
}

#[test]
fn a_stack_can_name_a_built_in_counter_without_trusting_it() {
    let folder = Folder::default().with_exfat();
    let wiring = folder.usbstack("-i exfat.img compose").succeeds();
    assert!(wiring.contains("usbstack:read-only"), "{wiring}");
    folder.write("counted.wac", wiring.replace("usbstack:read-only", "usbstack:count-block"));
    assert_eq!(folder.usbstack("-i exfat.img --stack counted.wac ls").succeeds(), "tree\n");
}
