//! `usbstack list`, against lsusb.

use usbstack_testkit::Run;

use super::{GUEST, sh};

/// For each device, its bus, address and ids, and then the numbers that `facts` finds in its other lines.
fn devices(listing: &str, facts: impl Fn(&[&str]) -> Vec<u32>) -> Vec<(String, Vec<u32>)> {
    let mut devices: Vec<(String, Vec<u32>)> = Vec::new();
    for line in listing.lines() {
        let words: Vec<_> = line.split([' ', ',', ':', '/']).filter(|word| !word.is_empty()).collect();
        match devices.last_mut() {
            Some((_, numbers)) if !line.starts_with("Bus ") => numbers.extend(facts(&words)),
            _ if words.is_empty() => {}
            _ => devices.push((words[..7].join(" "), Vec::new())),
        }
    }
    devices.sort();
    devices
}

fn hex(word: &str) -> u32 {
    u32::from_str_radix(word.trim_start_matches("0x"), 16).unwrap()
}

fn transfer_type(name: &str) -> u32 {
    ["control", "isochronous", "bulk", "interrupt"].iter().position(|kind| name.eq_ignore_ascii_case(kind)).unwrap()
        as u32
}

#[test]
fn verbose_list_agrees_with_lsusb_on_ids_interfaces_and_endpoints() {
    let guest = GUEST.lock();
    let theirs = devices(&sh(&guest, "lsusb -v").succeeds(), |words| match *words {
        [
            "bInterfaceNumber" | "bAlternateSetting" | "bInterfaceClass" | "bInterfaceSubClass" | "bInterfaceProtocol"
            | "bInterval",
            number,
            ..,
        ] => vec![number.parse().unwrap()],
        ["bEndpointAddress" | "wMaxPacketSize", number, ..] => vec![hex(number)],
        ["Transfer", "Type", name] => vec![transfer_type(name)],
        _ => Vec::new(),
    });
    let ours = devices(&sh(&guest, "usbstack list -v").succeeds(), |words| match *words {
        ["Interface", number, _, alternate, _, class, subclass, protocol, ..] => {
            vec![number.parse().unwrap(), alternate.parse().unwrap(), hex(class), hex(subclass), hex(protocol)]
        }
        ["Endpoint", address, kind, _, _, _, size, _, interval] => {
            vec![hex(address), transfer_type(kind), size.parse().unwrap(), interval.parse().unwrap()]
        }
        _ => Vec::new(),
    });
    assert!(theirs.len() > 7 && theirs.iter().all(|(_, facts)| !facts.is_empty()), "{theirs:?}");
    assert_eq!(ours, theirs);
}

#[test]
fn watch_reports_a_replug() {
    let script = "
        usbstack list --watch --bus-id $USB_LAB_LOOPBACK >/run/watched &
        until_true grep -qs Bus /run/watched
        usb-unplug loopback; until_true grep -q left /run/watched
        usb-plug loopback; until_true grep -q arrived /run/watched
        kill -INT $!; wait $!
        cut -d' ' -f1,7- /run/watched";
    let watched = sh(&GUEST.lock(), script).succeeds();
    assert_eq!(
        watched,
        "Bus usb-lab loopback\nleft: 1d6b:0104 usb-lab loopback\narrived: 1d6b:0104 usb-lab loopback\n"
    );
}
