#![no_main]

use project::Driver;
use usbstack_usb::Wasi;

usbstack_app::main!(|arguments| usbstack_serial_app::main(&Driver(Wasi), &arguments));
