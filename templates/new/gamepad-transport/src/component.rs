#![no_main]

usbstack_component::driver!();
usbstack_input::export_gamepad!(project::Driver<usbstack_usb::Wasi>);
