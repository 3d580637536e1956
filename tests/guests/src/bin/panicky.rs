//! A block layer that panics as soon as it is asked, with its key or a terminal's escape in the message.

#![no_main]

use usbstack_storage::{Block, DiskId, DiskInfo, ImportedBlock, OpenOptions, Result, Selector};

struct Panicky;

#[inline(never)]
fn give_up() -> ! {
    let key = usbstack_settings::get("key");
    panic!("lost \x1b[2J{}", key.unwrap_or_default())
}

impl Block for Panicky {
    type Disk = <ImportedBlock as Block>::Disk;

    fn list_disks(&self, _: Selector) -> Result<Vec<DiskInfo>> {
        usbstack_log::to_host();
        give_up()
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Self::Disk> {
        ImportedBlock.open(id, options)
    }
}

usbstack_storage::export_block!(Panicky = Panicky);
