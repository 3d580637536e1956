#![no_main]

usbstack_app::main!(|arguments| project::main(&usbstack_storage::ShortcutVolume, &arguments));
