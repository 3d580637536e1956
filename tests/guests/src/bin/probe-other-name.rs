#![no_main]

#[path = "../probe_script.rs"]
mod script;

#[allow(unsafe_code)]
mod usb {
    include!(concat!(env!("OUT_DIR"), "/component.rs"));
    pub use self::component::usb::{configuration, device, errors, transfers, usb_hotplug as hotplug};
}

usbstack_app::main!(script::run);
