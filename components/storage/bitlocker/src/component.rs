#![no_main]

use usbstack_allocator as _;
use usbstack_crypt::{Keys, Unlocking};
use usbstack_storage::ShortcutBlock;

fn driver() -> Unlocking<ShortcutBlock> {
    usbstack_log::to_host();
    usbstack_bitlocker::layer(ShortcutBlock, Keys::of_component())
}

usbstack_storage::export_block!(Unlocking<ShortcutBlock> = driver(); passes_parcels);
