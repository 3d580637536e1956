#![no_main]

use usbstack_fat::Fat;
use usbstack_storage::ImportedBlock;

usbstack_storage::export_volume!(Fat<ImportedBlock> = Fat(ImportedBlock));
