#![no_main]

usbstack_app::main!(|arguments| usbstack_disk::run(&usbstack_storage::ShortcutBlock, arguments));
