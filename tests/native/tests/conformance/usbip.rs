//! The back ends' suite, through our client and our server to the emulator.

use usbstack_backend::Backend;
use usbstack_native_tests::conformance::{Check, Emulated, Rig, Role};
use usbstack_native_tests::usbip::serve;
use usbstack_usbip::{Options, Remote};

struct Relayed {
    remote: Remote,
    devices: Emulated,
}

impl Rig for Relayed {
    fn backend(&self) -> &dyn Backend {
        &self.remote
    }

    fn bus_id(&self, role: Role) -> String {
        self.devices.bus_id(role)
    }

    fn set_loopback_plugged(&self, plugged: bool) {
        self.devices.set_loopback_plugged(plugged);
    }
}

fn over_usbip(_: &str, check: Check) {
    let devices = Emulated::default();
    let server = serve(devices.bus.clone(), Options::default());
    check(&Relayed { remote: Remote::connect(&server.address().to_string()).unwrap(), devices });
}

usbstack_native_tests::conformance_tests!(over_usbip: common, isochronous_in);
