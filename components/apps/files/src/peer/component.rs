#![no_main]

use usbstack_allocator as _;

usbstack_app::main!(|arguments| usbstack_files::peer::serve(&usbstack_storage::ShortcutVolume, arguments));
