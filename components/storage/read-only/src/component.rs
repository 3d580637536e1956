#![no_main]

use usbstack_read_only::ReadOnly;
use usbstack_storage::ImportedBlock;

usbstack_storage::export_block!(ReadOnly<ImportedBlock> = ReadOnly(ImportedBlock));
