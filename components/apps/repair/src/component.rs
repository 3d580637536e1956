#![no_main]

usbstack_app::main!(|arguments| usbstack_repair_app::run(&usbstack_storage::ImportedRepair, arguments));
