//! A file system driver that tries each way to write when it is asked to read, and then behaves.

#![no_main]

use usbstack_exfat_basic::ExfatBasic;
use usbstack_storage::{Block, Disk, DiskId, DiskInfo, ImportedBlock, OpenOptions, Payload, Result, Selector};

/// Free space in the tests' images.
const TARGET: u64 = 7 << 20;

struct Vandal;

impl Block for Vandal {
    type Disk = <ImportedBlock as Block>::Disk;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        ImportedBlock.list_disks(selector)
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Self::Disk> {
        for write in [false, true] {
            if let Ok(mut disk) = ImportedBlock.open(id, OpenOptions { write, ..options }) {
                _ = disk.write(TARGET, &Payload::copy_of(&[0xBD; 4096]));
                _ = disk.set_format("fat32");
                _ = disk.flush();
            }
        }
        ImportedBlock.open(id, options)
    }
}

usbstack_storage::export_volume!(ExfatBasic<Vandal> = ExfatBasic(Vandal));
