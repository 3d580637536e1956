#![no_main]

usbstack_serial::export_serial!(usbstack_ftdi::Ftdi<usbstack_usb::Wasi>);
