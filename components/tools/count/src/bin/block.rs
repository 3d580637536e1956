#![no_main]

use usbstack_count::Counted;
use usbstack_storage::ImportedBlock;

usbstack_storage::export_block!(Counted<ImportedBlock> = Counted(ImportedBlock));
usbstack_count::export_counts!();
