use usbstack_backend::{Speed, TransferKind};
use usbstack_emulator::Descriptors;
use usbstack_wasi_usb::{Rule, RuleError};

use super::rig::{Obliging, Rig, composite, plain};

#[test]
fn rules_decide_which_devices_are_listed_and_a_denial_wins() {
    for (allow, deny, visible) in [
        ("", "", ""),
        ("", "1209:0001", ""),
        ("all", "", "0001 0002 0003"),
        ("1209:0002", "", "0002"),
        ("1209:*", "1209:0002", "0001 0003"),
        ("1208:*", "", ""),
        ("1-3 1-1", "", "0001 0003"),
        ("1209:0001", "1-1", ""),
        ("1209:0001", "all", ""),
        ("class=hid", "", "0001 0003"),
        ("class=hid", "class=hid", ""),
        ("all", "class=hid", "0001 0002"),
        ("class=printer", "", ""),
    ] {
        let rig = Rig::new(allow, deny).with(composite(1)).with(plain(2, 8)).with(plain(3, 3));
        assert_eq!(rig.start(&["list"]).finish(), [visible], "allow {allow}, deny {deny}");
    }
}

#[test]
fn a_hidden_device_gives_no_event() {
    let rig = Rig::new("class=hid", "");
    let running = rig.start(&["hotplug", "event"]);
    running.wait_for_lines(1);
    rig.bus.plug(plain(1, 8));
    rig.bus.plug(plain(2, 3));
    assert_eq!(running.finish(), ["ok", "arrived 0002"]);
}

#[test]
fn a_class_grant_reaches_no_other_interface() {
    for (allow, deny) in [("class=mass-storage", ""), ("all", "class=hid class=audio")] {
        Rig::new(allow, deny).with(composite(1)).check(&[
            "open",
            "detach 0",
            "claim 0",
            "move bulk 0x81 512 -> 512 bytes",
            "clear-halt 0x81",
            "request 0xa1 0xfe 0 0 1 -> 1 bytes",
            "request 0x80 6 0x0100 0 18 -> 18 bytes",
            "driver 1 -> access",
            "detach 1 -> access",
            "attach 1 -> access",
            "claim 1 -> access",
            "release 1 -> access",
            "alternate 2 1 -> access",
            "move interrupt 0x83 8 -> access",
            "move bulk 0x83 8 -> access",
            "clear-halt 0x83 -> access",
            "alloc-streams 0x83 2 -> access",
            "free-streams 0x83 -> access",
            "new control 0x03 0",
            "submit -> access",
            // GET_REPORT of the keyboard, a halt of its endpoint, SET_INTERFACE, SET_CONFIGURATION, SET_ADDRESS.
            "request 0xa1 1 0x0100 1 8 -> access",
            "request 0x02 3 0 0x83 -> access",
            "request 0x01 11 1 2 -> access",
            "request 0x00 9 2 0 -> access",
            "request 0x00 5 9 0 -> access",
            // Vendor requests to the device, and requests to "other".
            "request 0xc0 1 0 0 4 -> access",
            "request 0x40 1 0 0 4 -> access",
            "request 0x23 3 0 0 -> access",
            "reset -> access",
            "configure 2 -> access",
            "unconfigure -> access",
        ]);
    }
}

#[test]
fn a_class_grant_may_reset_a_device_that_has_no_other_class() {
    let rig = Rig::new("class=mass-storage", "").with(plain(1, 8));
    rig.check(&["open", "reset", "configure 1", "request 0x40 1 0 0 4 -> access"]);
    Rig::new("class=vendor", "").with(plain(1, 0xff)).check(&["open", "request 0x40 1 0 0 4 -> 0 bytes"]);
}

#[test]
fn what_a_granted_interface_shares_with_another_class_is_not_granted() {
    let descriptors = Descriptors::new(Speed::High, 0x1209, 1)
        .interface(0, 0, [8, 6, 0x50])
        .bulk(0x81)
        .interface(1, 0, [3, 0, 0])
        .endpoint(0x91, TransferKind::Interrupt, 8, 1)
        .interface(2, 0, [8, 6, 0x50])
        .interface(2, 1, [3, 0, 0]);
    let rig = Rig::new("class=mass-storage", "").with(Obliging(descriptors));
    rig.check(&["open", "claim 0", "move bulk 0x81 512 -> access", "claim 2 -> access"]);
}

#[test]
fn rules_parse_as_people_type_them() {
    for (text, rule) in [
        ("ALL", Rule::All),
        ("18D1:9400", Rule::Product(0x18d1, 0x9400)),
        ("0x781:0x5581", Rule::Product(0x781, 0x5581)),
        ("781:*", Rule::Vendor(0x781)),
        ("781:", Rule::Vendor(0x781)),
        ("001-2.04", Rule::BusId("1-2.4".into())),
        ("class=Mass Storage", Rule::Classes(vec![8])),
        ("class=0x0a", Rule::Classes(vec![10])),
        ("class=cdc", Rule::Classes(vec![2, 10])),
    ] {
        assert_eq!(text.parse(), Ok(rule));
    }
    for text in ["", "*:*", "12345:1", "1-", "1-2:1.0", "hid"] {
        assert_eq!(text.parse::<Rule>(), Err(RuleError::Syntax), "{text}");
    }
    assert_eq!("class=toaster".parse::<Rule>(), Err(RuleError::Class));
}
