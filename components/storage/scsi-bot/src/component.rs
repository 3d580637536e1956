#![no_main]

use usbstack_scsi_bot::ScsiBot;
use usbstack_usb::Wasi;

usbstack_storage::export_block!(ScsiBot<Wasi> = ScsiBot::new(Wasi));
