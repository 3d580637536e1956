#![no_main]

use project::Driver;
use usbstack_allocator as _;
use usbstack_storage::ShortcutBlock;

usbstack_component::driver!();
// A layer that looks at what is written ends this with `keeps_parcels`.
usbstack_storage::export_block!(Driver<ShortcutBlock> = Driver(ShortcutBlock); passes_parcels);
