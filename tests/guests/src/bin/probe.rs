#![no_main]

#[path = "../probe_script.rs"]
mod script;

#[allow(unsafe_code)]
mod usb {
    include!(concat!(env!("OUT_DIR"), "/wasi.rs"));
    pub use self::wasi::usb::{configuration, device, errors, hotplug, transfers};
}

usbstack_app::main!(script::run);
