//! The layers of `compositions/files.wac` and `files-read-only.wac`, linked into one program.

use usbstack_exfat::Exfat;
use usbstack_fat::Fat;
use usbstack_partition::Partitions;
use usbstack_read_only::ReadOnly;
use usbstack_scsi_bot::ScsiBot;
use usbstack_storage::{Block, DiskId, DiskInfo, OpenOptions, Selector};
use usbstack_usb::Host;
use usbstack_volume_select::Select;

use crate::{Clock, Files, Job, Outcome, Result};

impl Job for Files {
    fn run_with_drivers(&self, host: impl Host + Clone, now: Clock) -> Result<Outcome> {
        let transport = ScsiBot::new(host);
        if self.work.writes() { run_on(self, transport, now) } else { run_on(self, ReadOnly(transport), now) }
    }
}

fn run_on(job: &Files, units: impl Block, now: Clock) -> Result<Outcome> {
    let partitions = Partitions(units);
    job.run(Select(Exfat(Shared(&partitions)), Fat(Shared(&partitions))), now)
}

/// One layer under two drivers.
struct Shared<'a, B>(&'a B);

impl<B: Block> Block for Shared<'_, B> {
    type Disk = B::Disk;

    fn list_disks(&self, selector: Selector) -> usbstack_storage::Result<Vec<DiskInfo>> {
        self.0.list_disks(selector)
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> usbstack_storage::Result<B::Disk> {
        self.0.open(id, options)
    }
}
