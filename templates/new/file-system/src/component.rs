#![no_main]

use project::Driver;
use usbstack_allocator as _;
use usbstack_storage::ShortcutBlock;

usbstack_component::driver!();
usbstack_storage::export_volume!(Driver<ShortcutBlock> = Driver(ShortcutBlock); passes_parcels);
usbstack_storage::export_names!();
