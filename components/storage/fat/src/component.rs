#![no_main]

use usbstack_fat::Fat;
use usbstack_storage::ImportedBlock;

usbstack_storage::export_volume!(Fat<ImportedBlock> = Fat(ImportedBlock));
usbstack_storage::export_repair!(Fat<ImportedBlock> = Fat(ImportedBlock));
