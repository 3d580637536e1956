#![no_main]

use usbstack_allocator as _;
use usbstack_raw::Raw;
use usbstack_storage::ShortcutBlock;

usbstack_storage::export_volume!(Raw<ShortcutBlock> = Raw(ShortcutBlock); passes_parcels);
