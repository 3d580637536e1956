#![no_main]

use usbstack_allocator as _;
use usbstack_uas::Uas;
use usbstack_usb::Wasi;

usbstack_storage::export_block!(Uas<Wasi> = Uas::new(Wasi); keeps_parcels);
