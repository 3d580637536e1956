//! The layers that a partitioned exFAT stick gets, linked into one program.

use usbstack_exfat::Exfat;
use usbstack_partition::Partitions;
use usbstack_read_only::ReadOnly;
use usbstack_scsi_bot::ScsiBot;
use usbstack_usb::Host;

use crate::{Clock, Files, Job, Outcome, Result};

impl Job for Files {
    fn run_with_drivers(&self, host: impl Host + Clone, now: Clock) -> Result<Outcome> {
        let transport = ScsiBot::new(host);
        if self.work.writes() {
            self.run(Exfat(Partitions(transport)), now)
        } else {
            self.run(Exfat(Partitions(ReadOnly(transport))), now)
        }
    }
}
