#![no_main]

use usbstack_allocator as _;
use usbstack_fat::{Fat, FatWithCodePage};
use usbstack_storage::ShortcutBlock;

fn driver() -> FatWithCodePage<ShortcutBlock> {
    usbstack_log::to_host();
    Fat(ShortcutBlock).with_code_page(usbstack_settings::get("codepage").as_deref())
}

usbstack_storage::export_volume!(FatWithCodePage<ShortcutBlock> = driver(); passes_parcels);
usbstack_storage::export_names!();
usbstack_storage::export_repair!(Fat<ShortcutBlock> = Fat(ShortcutBlock));
