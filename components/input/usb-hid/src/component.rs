#![no_main]

usbstack_input::export_reports!(usbstack_usb_hid::UsbHid<usbstack_usb::Wasi>);
