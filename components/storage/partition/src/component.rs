#![no_main]

use usbstack_allocator as _;
use usbstack_partition::Partitions;
use usbstack_storage::ShortcutBlock;

usbstack_storage::export_block!(Partitions<ShortcutBlock> = Partitions(ShortcutBlock); passes_parcels);
