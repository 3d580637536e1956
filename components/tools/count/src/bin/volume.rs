#![no_main]

use usbstack_count::Counted;
use usbstack_storage::ImportedVolume;

usbstack_storage::export_volume!(Counted<ImportedVolume> = Counted(ImportedVolume));
usbstack_count::export_counts!();
