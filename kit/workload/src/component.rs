#![no_main]

use usbstack_allocator as _;
use usbstack_storage::ShortcutVolume;
use usbstack_workload_app::{Crossing, command};

usbstack_app::main!(|arguments| command::main(ShortcutVolume, Crossing::HandOff, &arguments));
