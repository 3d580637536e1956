#![no_main]

use usbstack_allocator as _;

usbstack_app::main!(|arguments| project::main(&usbstack_storage::ShortcutVolume, &arguments));
