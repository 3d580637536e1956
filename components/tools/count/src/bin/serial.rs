#![no_main]

use usbstack_count::Counted;
use usbstack_serial::ImportedSerial;

usbstack_serial::export_serial!(Counted<ImportedSerial>);
usbstack_count::export_counts!();
