#![no_main]

use usbstack_check::storage::{OpenDisk, check};

usbstack_check::checker!(check::<OpenDisk>);
