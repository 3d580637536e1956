use usbstack_backend::Speed;
use usbstack_emulator::Descriptors;

use super::rig::{Obliging, Rig, compile, plain};

fn rig() -> Rig {
    let named = Descriptors::new(Speed::High, 0x1209, 1).names("Äcme", "Evil\x1b[2J\nstick", "42");
    let rig = Rig::new("all", "").with(Obliging(named.interface(0, 0, [8, 6, 0x50]).bulk(0x81)));
    Rig { component: compile(usbstack_builtins::component("list").unwrap()), ..rig }
}

#[test]
fn the_tree_follows_lsusbs_line_and_strings_stay_text() {
    let expected = [
        r"Bus 001 Device 002: ID 1209:0001 Äcme Evil\u{1b}[2J\nstick",
        r#"  USB 2.00, high speed, port 1, class 00/00/00, release 1.00, serial "42""#,
        "  Configuration 1: attributes 0x80, 100 mA",
        "    Interface 0, alternate 0: class 08/06/50 (mass-storage)",
        "      Endpoint 0x81: bulk IN, max packet 512, interval 0",
    ];
    assert_eq!(rig().start(&["-v"]).finish(), expected);
    assert_eq!(rig().start(&[]).finish(), expected[..1]);
}

#[test]
fn json_keeps_strings_exact() {
    let device: serde_json::Value = rig().start(&["--json"]).finish()[0].parse().unwrap();
    assert_eq!(device["product"], "Evil\x1b[2J\nstick");
    assert_eq!(device["configurations"][0]["interfaces"][0]["endpoints"][0]["address"], 0x81);
}

#[test]
fn watching_reports_changes_until_it_is_interrupted() {
    let rig = rig();
    let running = rig.start(&["--watch"]);
    running.wait_for_lines(1);
    let port = rig.bus.plug(plain(2, 3));
    running.wait_for_lines(2);
    port.unplug();
    running.wait_for_lines(3);
    running.stop.interrupt();
    let line = "Bus 001 Device 003: ID 1209:0002";
    assert_eq!(running.finish()[1..], [format!("arrived: {line}"), format!("left: {line}")]);
}
