#![no_main]

use usbstack_exfat::Exfat;
use usbstack_storage::ImportedBlock;

fn driver() -> Exfat<ImportedBlock> {
    usbstack_log::to_host();
    Exfat(ImportedBlock)
}

usbstack_storage::export_volume!(Exfat<ImportedBlock> = driver());
usbstack_storage::export_repair!(Exfat<ImportedBlock> = Exfat(ImportedBlock));
