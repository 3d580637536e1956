#![no_main]

usbstack_serial::export_serial!(usbstack_cp210x::Cp210x<usbstack_usb::Wasi>);
