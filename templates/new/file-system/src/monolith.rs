#![no_main]

use project::Driver;
use usbstack_allocator as _;
use usbstack_partition::Partitions;
use usbstack_scsi_bot::ScsiBot;
use usbstack_usb::Wasi;

usbstack_workload_app::monolith!(ScsiBot::new(Wasi), |disks| Driver(Partitions(disks)));
