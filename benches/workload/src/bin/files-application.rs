#![no_main]

usbstack_workload::application!(usbstack_workload::Files, usbstack_storage::ShortcutVolume);
