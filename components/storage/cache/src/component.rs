#![no_main]

use usbstack_cache::Cache;
use usbstack_storage::ImportedBlock;

usbstack_storage::export_block!(Cache<ImportedBlock> = Cache::new(ImportedBlock));
