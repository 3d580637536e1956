use std::path::Path;
use std::sync::Arc;

use usbstack_backend::Backend;
use usbstack_capture::Capture;

use crate::conformance::{Check, Emulated, Rig, Role};

/// The emulator's gadgets behind a capture.
pub struct Captured(Emulated, Capture);

impl Captured {
    pub fn new(path: &Path) -> Self {
        let emulated = Emulated::default();
        let capture = Capture::new(Arc::new(emulated.bus.clone()), path).unwrap();
        Self(emulated, capture)
    }

    pub fn record(self, check: Check) -> std::io::Result<()> {
        check(&self);
        self.1.finish()
    }
}

impl Rig for Captured {
    fn backend(&self) -> &dyn Backend {
        &self.1
    }

    fn bus_id(&self, role: Role) -> String {
        self.0.bus_id(role)
    }

    fn set_loopback_plugged(&self, plugged: bool) {
        self.0.set_loopback_plugged(plugged);
    }
}
