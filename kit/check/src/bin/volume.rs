#![no_main]

use usbstack_check::storage::{OpenVolume, check};

usbstack_check::checker!(check::<OpenVolume>);
