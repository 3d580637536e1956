#![no_main]

use usbstack_usb::Wasi;
use usbstack_xinput::Xinput;

usbstack_app::main!(|arguments| usbstack_gamepad_app::main(&Xinput(Wasi), &arguments));
