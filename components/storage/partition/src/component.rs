#![no_main]

use usbstack_partition::Partitions;
use usbstack_storage::ImportedBlock;

usbstack_storage::export_block!(Partitions<ImportedBlock> = Partitions(ImportedBlock));
