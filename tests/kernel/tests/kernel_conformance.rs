//! The conformance suite on libusb. Each test runs itself again inside the guest.

use std::process::Command;

use usbstack_backend::Backend;
use usbstack_conformance::{Check, Rig, Role};
use usbstack_lab::{Lab, OneBoot};
use usbstack_libusb::Libusb;
use usbstack_testkit::Run;

/// A vendor's device with 64-byte input and output reports.
const RAW_HID: &[u8] =
    b"\x06\x00\xff\x09\x01\xa1\x01\x15\x00\x26\xff\x00\x75\x08\x95\x40\x09\x01\x81\x02\x09\x01\x91\x02\xc0";

static GUEST: OneBoot = OneBoot::new(|| {
    let lab = Lab::new("conformance");
    std::fs::write(lab.path("hid"), RAW_HID).unwrap();
    std::fs::write(lab.path("uas.img"), vec![0; 1 << 20]).unwrap();
    let guest = lab.boot("--speed super --sourcesink --loopback --hid hid --audio --uas uas.img".split(' '));
    guest.sh("dd if=/dev/hidg0 of=/dev/hidg0 bs=64 &").succeeds();
    guest
});

struct Linux(Libusb);

impl Rig for Linux {
    fn backend(&self) -> &dyn Backend {
        &self.0
    }

    fn bus_id(&self, role: Role) -> String {
        let variable = match role {
            Role::SourceSink => "USB_LAB_SOURCESINK",
            Role::Loopback => "USB_LAB_LOOPBACK",
            Role::InterruptLoopback => "USB_LAB_HID",
            Role::Isochronous => "USB_LAB_AUDIO",
            Role::Uas => "USB_LAB_UAS",
        };
        std::env::var(variable).unwrap()
    }

    fn set_loopback_plugged(&self, plugged: bool) {
        Command::new(if plugged { "usb-plug" } else { "usb-unplug" }).arg("loopback").succeeds();
    }

    fn memory_limit(&self) -> Option<usize> {
        Some(16 << 20)
    }
}

fn on_libusb(name: &str, check: Check) {
    if std::env::var_os("USB_LAB_LOOPBACK").is_some() {
        return check(&Linux(Libusb::new().unwrap()));
    }
    let this = std::env::current_exe().unwrap();
    let report = GUEST.lock().sh(format!("'{}' --exact {name}", this.display())).succeeds();
    assert!(report.contains(" 1 passed"), "{report}");
}

usbstack_conformance::tests!(on_libusb: common, streams, kernel_drivers);
