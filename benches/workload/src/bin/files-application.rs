#![no_main]

use usbstack_allocator as _;

usbstack_workload::application!(usbstack_workload::Files, usbstack_storage::ShortcutVolume);
