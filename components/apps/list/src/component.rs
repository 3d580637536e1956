#![no_main]

usbstack_app::main!(usbstack_list::run);
