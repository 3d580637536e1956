#![no_main]

use usbstack_allocator as _;
use usbstack_read_only::ReadOnly;
use usbstack_storage::ShortcutBlock;

usbstack_storage::export_block!(ReadOnly<ShortcutBlock> = ReadOnly(ShortcutBlock); keeps_parcels);
