#![no_main]

use usbstack_allocator as _;
use usbstack_ext::Ext;
use usbstack_storage::ShortcutBlock;

fn driver() -> Ext<ShortcutBlock> {
    usbstack_log::to_host();
    Ext(ShortcutBlock)
}

usbstack_storage::export_volume!(Ext<ShortcutBlock> = driver(); passes_parcels);
usbstack_storage::export_names!();
