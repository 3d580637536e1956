//! Every function of WASI USB, called from a component.

use super::rig::{PROBE, PROBE_OTHER_NAME, Rig, composite, plain};

#[test]
fn every_function_works_under_both_package_names() {
    for component in [&PROBE, &PROBE_OTHER_NAME] {
        let rig = Rig { component: (*component).clone(), ..Rig::new("all", "").with(composite(1)) };
        rig.check(&[
            "list -> 0001",
            "by-index 1 -> 2",
            "by-index 2 -> not-found",
            "by-value 1 -> 4",
            "by-value 9 -> not-found",
            "active -> 1",
            "hotplug",
            "open",
            "driver 0 -> true",
            "claim 0 -> busy",
            "detach 0",
            "detach 1",
            "driver 0 -> false",
            "claim 0",
            "claim 1",
            "claim 2",
            "request 0x80 6 0x0100 0 64 -> 18 bytes",
            "request 0x40 1 0 0 4 -> 0 bytes",
            "move bulk 0x81 4096 -> 4096 bytes",
            "move bulk 0x02 4096 -> 0 bytes",
            "move interrupt 0x83 8 -> 8 bytes",
            "alternate 2 1",
            "move isochronous 0x84 768 0 4 -> 768 bytes",
            "move bulk 0x85 512 5 -> timeout",
            "new bulk 0x85 512",
            "submit",
            "cancel",
            "await -> interrupted",
            "request 0x02 3 0 0x81 -> 0 bytes",
            "move bulk 0x81 512 -> pipe",
            "clear-halt 0x81",
            "alloc-streams 0x81 4",
            "move bulk 0x81 1024 0 0 3 -> 1024 bytes",
            "free-streams 0x81",
            "reset",
            "release 0",
            "attach 0",
            "driver 0 -> true",
            "detach 0",
            "release 1",
            "release 2",
            "configure 2",
            "get-configuration -> 2",
            "close",
        ]);
    }
}

#[test]
fn an_unconfigured_device_has_no_active_descriptor() {
    let rig = Rig::new("all", "").with(plain(1, 0xff));
    rig.check(&["open", "unconfigure", "get-configuration -> 0", "active -> not-found", "configure 1", "active -> 1"]);
}

#[test]
fn arrivals_and_departures_are_reported_under_both_package_names() {
    for component in [&PROBE, &PROBE_OTHER_NAME] {
        let rig = Rig { component: (*component).clone(), ..Rig::new("all", "").with(plain(1, 0xff)) };
        let running = rig.start(&["hotplug", "event", "event"]);
        running.wait_for_lines(1);
        let port = rig.bus.plug(plain(2, 0xff));
        running.wait_for_lines(2);
        port.unplug();
        assert_eq!(running.finish(), ["ok", "arrived 0002", "left 0002"]);
    }
}

#[test]
fn unplugging_fails_a_transfer_in_flight_and_later_calls() {
    let rig = Rig::new("all", "");
    let port = rig.bus.plug(composite(1));
    let running =
        rig.start(&["open", "detach 0", "claim 0", "new bulk 0x85 512", "submit", "await", "clear-halt 0x81"]);
    running.wait_for_lines(5);
    port.unplug();
    assert_eq!(running.finish()[5..], ["no-device", "no-device"]);
}

#[test]
fn a_device_opens_exclusively() {
    let rig = Rig::new("all", "").with(composite(1));
    rig.check(&["open", "open -> busy", "close", "open", "drop-handle", "open"]);
}

#[test]
fn an_interrupt_fails_one_wait_and_lets_the_guest_clean_up() {
    let rig = Rig::new("all", "").with(composite(1));
    let running = rig.start(&["open", "detach 0", "claim 0", "move bulk 0x85 512", "move bulk 0x02 8"]);
    running.wait_for_lines(3);
    running.stop.interrupt();
    assert_eq!(running.finish()[3..], ["interrupted", "0 bytes"]);
}

#[test]
fn the_device_is_given_back_however_a_run_ends() {
    let rig = Rig::new("all", "").with(composite(1));
    let start = |last| rig.start(&["open", "detach 0", "claim 0", "new bulk 0x85 512", "submit", last]);
    start("done").finish();
    assert!(rig.is_given_back());
    assert!(start("trap").trap().contains("unreachable"));
    assert!(rig.is_given_back());
    for blocked in ["await", "spin", "sleep 600000"] {
        let running = start(blocked);
        running.wait_for_lines(5);
        running.stop.end();
        assert_eq!(running.trap(), "interrupted");
        assert!(rig.is_given_back(), "{blocked}");
    }
}

#[test]
fn devices_can_be_closed_from_outside_while_the_guest_runs() {
    let rig = Rig::new("all", "").with(composite(1));
    let running = rig.start(&["open", "detach 0", "sleep 600000"]);
    running.wait_for_lines(2);
    running.stop.usb().close_devices();
    assert!(rig.is_given_back());
    running.stop.end();
    running.trap();
}
