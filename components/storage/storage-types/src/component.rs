//! `usbstack:storage/types`, over the `transfer` of whatever supplies this component's `transfers`.
//!
//! A chunk can hold a transfer, and a WASI USB interposer has a transfer type of its own.
//! The layers above one therefore need these types in place of the host's. There is no code.

#![no_main]

#[allow(unsafe_code)]
mod bindings {
    wit_bindgen::generate!({
        path: ["../../../wit/usb", "../../../wit/storage"],
        inline: "package usbstack:bindings; world storage-types { export usbstack:storage/types@0.1.0; }",
        with: {
            "wasi:usb/errors@0.2.1": usbstack_usb::bindings::wasi::usb::errors,
            "wasi:usb/transfers@0.2.1": usbstack_usb::bindings::wasi::usb::transfers,
            "usbstack:storage/types@0.1.0": generate,
        },
    });
}
