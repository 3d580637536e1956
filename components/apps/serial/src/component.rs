#![no_main]

usbstack_app::main!(|arguments| usbstack_serial_app::main(&usbstack_serial::ImportedSerial, &arguments));
