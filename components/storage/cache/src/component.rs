#![no_main]

use usbstack_allocator as _;
use usbstack_cache::Cache;
use usbstack_storage::ShortcutBlock;

usbstack_storage::export_block!(Cache<ShortcutBlock> = Cache::new(ShortcutBlock); passes_parcels);
