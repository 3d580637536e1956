#![no_main]

usbstack_app::main!(|arguments| usbstack_files::peer::serve(&usbstack_storage::ShortcutVolume, arguments));
