//! The conformance suite on libusb. Each test runs itself again inside the guest.

use std::net::TcpListener;
use std::process::Command;
use std::sync::Arc;

use usbstack_backend::Backend;
use usbstack_libusb::Libusb;
use usbstack_native_tests::conformance::{Check, Emulated, Rig, Role};
use usbstack_testkit::Run;
use usbstack_usbip::{Options, PORT, Server};

use crate::lab::{Lab, OneBoot};

/// A vendor's device with 64-byte input and output reports.
const RAW_HID: &[u8] =
    b"\x06\x00\xff\x09\x01\xa1\x01\x15\x00\x26\xff\x00\x75\x08\x95\x40\x09\x01\x81\x02\x09\x01\x91\x02\xc0";

static GUEST: OneBoot = OneBoot::new(|| {
    let lab = Lab::new("conformance");
    std::fs::write(lab.path("hid"), RAW_HID).unwrap();
    std::fs::write(lab.path("uas.img"), vec![0; 1 << 20]).unwrap();
    let guest = lab.boot("--speed super --usbip --sourcesink --loopback --hid hid --audio --uas uas.img".split(' '));
    guest.sh("dd if=/dev/hidg0 of=/dev/hidg0 bs=64 &").succeeds();
    guest
});

struct Linux {
    libusb: Libusb,
    /// The bus id of the device in that role.
    isochronous: String,
}

impl Rig for Linux {
    fn backend(&self) -> &dyn Backend {
        &self.libusb
    }

    fn bus_id(&self, role: Role) -> String {
        let variable = match role {
            Role::SourceSink => "USB_LAB_SOURCESINK",
            Role::Loopback => "USB_LAB_LOOPBACK",
            Role::InterruptLoopback => "USB_LAB_HID",
            Role::Isochronous => return self.isochronous.clone(),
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

/// Calls `test` with the bus id of QEMU's speaker.
fn in_the_guest(name: &str, test: impl FnOnce(String)) {
    if let Ok(speaker) = std::env::var("USB_LAB_AUDIO") {
        return test(speaker);
    }
    let this = std::env::current_exe().unwrap();
    let report = GUEST.lock().sh(format!("'{}' --exact conformance::{name}", this.display())).succeeds();
    assert!(report.contains(" 1 passed"), "{report}");
}

fn on_libusb(name: &str, check: Check) {
    in_the_guest(name, |isochronous| check(&Linux { libusb: Libusb::new().unwrap(), isochronous }));
}

/// No device of QEMU's or Linux's has isochronous IN, so the emulator's is attached to the guest's kernel.
fn on_libusb_through_vhci(name: &str, check: Check) {
    in_the_guest(name, |_| {
        let emulated = Emulated::default();
        let (listener, exported) =
            (TcpListener::bind(("127.0.0.1", PORT)).unwrap(), emulated.bus_id(Role::Isochronous));
        let _server = Server::start(listener, Arc::new(emulated.bus), Options::default()).unwrap();
        Command::new("usbip").args(["attach", "-r", "127.0.0.1", "-b", &exported]).succeeds();
        let entries = std::fs::read_dir("/sys/devices/platform/vhci_hcd.0").unwrap().flatten();
        let buses = entries.filter_map(|hub| hub.file_name().to_str()?.strip_prefix("usb")?.parse::<u8>().ok());
        // The first port of its high-speed bus.
        check(&Linux { libusb: Libusb::new().unwrap(), isochronous: format!("{}-1", buses.min().unwrap()) });
    });
}

usbstack_native_tests::conformance_tests!(on_libusb: common, streams, kernel_drivers);
usbstack_native_tests::conformance_tests!(on_libusb_through_vhci: isochronous_in);
