#![no_main]

use usbstack_count::Counted;
use usbstack_storage::ShortcutVolume;

usbstack_storage::export_volume!(Counted<ShortcutVolume> = Counted(ShortcutVolume); passes_parcels);
usbstack_count::export_counts!();
