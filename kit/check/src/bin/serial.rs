#![no_main]

use usbstack_check::peripheral::{OpenPort, check};

usbstack_check::checker!(check::<OpenPort>);
