#![no_main]

use usbstack_fat::{Fat, FatWithCodePage};
use usbstack_storage::ImportedBlock;

fn driver() -> FatWithCodePage<ImportedBlock> {
    usbstack_log::to_host();
    Fat(ImportedBlock).with_code_page(usbstack_settings::get("codepage").as_deref())
}

usbstack_storage::export_volume!(FatWithCodePage<ImportedBlock> = driver());
usbstack_storage::export_repair!(Fat<ImportedBlock> = Fat(ImportedBlock));
