#![no_main]

use usbstack_allocator as _;
use usbstack_ntfs::Ntfs;
use usbstack_storage::ShortcutBlock;

fn driver() -> Ntfs<ShortcutBlock> {
    usbstack_log::to_host();
    Ntfs(ShortcutBlock)
}

usbstack_storage::export_volume!(Ntfs<ShortcutBlock> = driver(); passes_parcels);
usbstack_storage::export_names!();
