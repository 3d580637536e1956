#![no_main]

use usbstack_allocator as _;
use usbstack_exfat::Exfat;
use usbstack_storage::ShortcutBlock;

fn driver() -> Exfat<ShortcutBlock> {
    usbstack_log::to_host();
    Exfat(ShortcutBlock)
}

usbstack_storage::export_volume!(Exfat<ShortcutBlock> = driver(); passes_parcels);
usbstack_storage::export_names!();
usbstack_storage::export_repair!(Exfat<ShortcutBlock> = Exfat(ShortcutBlock));
