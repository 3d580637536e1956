#![no_main]

use usbstack_allocator as _;
use usbstack_exfat::Exfat;
use usbstack_partition::Partitions;
use usbstack_read_only::ReadOnly;
use usbstack_scsi_bot::ScsiBot;
use usbstack_usb::Wasi;

usbstack_app::main!(|arguments| project::main(&Exfat(Partitions(ReadOnly(ScsiBot::new(Wasi)))), &arguments));
