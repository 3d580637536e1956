#![no_main]

use usbstack_check::peripheral::{OpenPad, check};

usbstack_check::checker!(check::<OpenPad>);
