#![no_main]

use usbstack_hid_gamepad::HidGamepad;
use usbstack_usb::Wasi;
use usbstack_usb_hid::UsbHid;

usbstack_app::main!(|arguments| usbstack_gamepad_app::main(&HidGamepad(UsbHid(Wasi)), &arguments));
