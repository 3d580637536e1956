#![no_main]

usbstack_app::main!(|arguments| usbstack_files::run(&usbstack_storage::ImportedVolume, arguments));
