#![no_main]

use usbstack_count::Counted;
use usbstack_input::ImportedGamepad;

usbstack_input::export_gamepad!(Counted<ImportedGamepad>);
usbstack_count::export_counts!();
