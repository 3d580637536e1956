#![no_main]

use usbstack_allocator as _;
use usbstack_volume_select::Select;

#[allow(unsafe_code)]
mod bindings {
    include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
    bindings!();
}

usbstack_storage::import_volume!(FirstVolume = crate::bindings::first);
usbstack_storage::import_volume!(SecondVolume = crate::bindings::second);
usbstack_storage::export_volume!(Select<FirstVolume, SecondVolume> = Select(FirstVolume, SecondVolume));
