//! An application that imports an extension of `volume`. It prints the volume's format and what the extension says.

#![no_main]

use std::io::Write;

use usbstack_app::{Output, SUCCESS};
use usbstack_storage::{ImportedVolume, OpenOptions, Selector, Volume};

#[allow(unsafe_code)]
mod bindings {
    wit_bindgen::generate!({
        path: ["../../wit/usb", "../../wit/storage", "../../wit/extensions"],
        inline: "package usbstack:bindings; world names-user { import usbstack:extensions/names@0.1.0; }",
        with: {
            "wasi:usb/errors@0.2.1": usbstack_usb::bindings::wasi::usb::errors,
            "wasi:usb/transfers@0.2.1": usbstack_usb::bindings::wasi::usb::transfers,
            "usbstack:storage/types@0.1.0": usbstack_storage::types,
            "usbstack:extensions/names@0.1.0": generate,
        },
    });
}
use bindings::usbstack::extensions::names;

#[derive(clap::Parser)]
struct Arguments;

usbstack_app::main!(|Arguments| {
    let info = ImportedVolume.open(Selector::default(), OpenOptions::default()).unwrap().info();
    let (features, details) =
        (names::features_of(info.disk.id), names::details_of(info.disk.id, &[info.root]).unwrap());
    let link = &details[0].link_target;
    writeln!(Output::stdout(), "{} features={} link={link:?}", info.format, features.bits()).unwrap();
    SUCCESS
});
