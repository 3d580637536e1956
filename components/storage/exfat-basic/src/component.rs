#![no_main]

use usbstack_exfat_basic::ExfatBasic;
use usbstack_storage::ImportedBlock;

usbstack_storage::export_volume!(ExfatBasic<ImportedBlock> = ExfatBasic(ImportedBlock));
