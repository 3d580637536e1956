#![no_main]

use usbstack_allocator as _;
use usbstack_storage::ShortcutBlock;
use usbstack_udf::Udf;

fn driver() -> Udf<ShortcutBlock> {
    usbstack_log::to_host();
    Udf(ShortcutBlock)
}

usbstack_storage::export_volume!(Udf<ShortcutBlock> = driver(); passes_parcels);
usbstack_storage::export_names!();
