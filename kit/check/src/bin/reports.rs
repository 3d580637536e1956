#![no_main]

use usbstack_check::peripheral::{OpenHid, check};

usbstack_check::checker!(check::<OpenHid>);
