#![no_main]

use usbstack_allocator as _;
use usbstack_iso9660::Iso9660;
use usbstack_storage::ShortcutBlock;

fn driver() -> Iso9660<ShortcutBlock> {
    usbstack_log::to_host();
    Iso9660(ShortcutBlock)
}

usbstack_storage::export_volume!(Iso9660<ShortcutBlock> = driver(); passes_parcels);
usbstack_storage::export_names!();
