#![no_main]

use usbstack_volume_select::Select;

#[allow(unsafe_code)]
mod bindings {
    wit_bindgen::generate!({
        path: ["../../../wit/usb", "../../../wit/storage", "wit"],
        world: "usbstack:volume-select/volumes",
        with: {
            "wasi:usb/errors@0.2.1": usbstack_usb::bindings::wasi::usb::errors,
            "wasi:usb/transfers@0.2.1": usbstack_usb::bindings::wasi::usb::transfers,
            "usbstack:storage/types@0.1.0": usbstack_storage::types,
        },
    });
}

usbstack_storage::import_volume!(FirstVolume = crate::bindings::first);
usbstack_storage::import_volume!(SecondVolume = crate::bindings::second);
usbstack_storage::export_volume!(Select<FirstVolume, SecondVolume> = Select(FirstVolume, SecondVolume));
