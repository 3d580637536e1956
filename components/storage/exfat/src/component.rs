#![no_main]

use usbstack_exfat::Exfat;
use usbstack_storage::ImportedBlock;

usbstack_storage::export_volume!(Exfat<ImportedBlock> = Exfat(ImportedBlock));
usbstack_storage::export_repair!(Exfat<ImportedBlock> = Exfat(ImportedBlock));
