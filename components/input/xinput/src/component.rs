#![no_main]

usbstack_input::export_gamepad!(usbstack_xinput::Xinput<usbstack_usb::Wasi>);
