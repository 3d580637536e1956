#![no_main]

usbstack_component::driver!();
usbstack_serial::export_serial!(project::Driver<usbstack_usb::Wasi>);
