#![no_main]

use project::Driver;
use usbstack_allocator as _;
use usbstack_usb::Wasi;

usbstack_component::driver!();
usbstack_storage::export_block!(Driver<Wasi> = Driver::new(Wasi); keeps_parcels);
