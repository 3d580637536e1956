#![no_main]

usbstack_serial::export_serial!(usbstack_ch341::Ch341<usbstack_usb::Wasi>);
