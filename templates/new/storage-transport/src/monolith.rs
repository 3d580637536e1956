#![no_main]

use project::Driver;
use usbstack_allocator as _;
use usbstack_exfat::Exfat;
use usbstack_partition::Partitions;
use usbstack_usb::Wasi;

usbstack_workload_app::monolith!(Driver::new(Wasi), |disks| Exfat(Partitions(disks)));
