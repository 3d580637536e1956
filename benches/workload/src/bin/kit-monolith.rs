//! What a project of `usbstack new` builds as its monolith, with our own file system.
#![no_main]

use usbstack_allocator as _;
use usbstack_exfat::Exfat;
use usbstack_partition::Partitions;
use usbstack_scsi_bot::ScsiBot;
use usbstack_usb::Wasi;

usbstack_workload_app::monolith!(ScsiBot::new(Wasi), |disks| Exfat(Partitions(disks)));
