#![no_main]

use usbstack_count::Counted;
use usbstack_storage::ShortcutBlock;

usbstack_storage::export_block!(Counted<ShortcutBlock> = Counted(ShortcutBlock); passes_parcels);
usbstack_count::export_counts!();
