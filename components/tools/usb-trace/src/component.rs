//! An interposer on WASI USB itself: it passes every call on, and prints it on stderr.

#![no_main]

mod device;
mod transfers;

use std::fmt::Arguments;
use std::io::Write;

use usbstack_app::Output;
use usbstack_usb::Result;

#[allow(unsafe_code)]
mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit/usb",
        inline: "
            package usbstack:bindings;
            world usb-trace {
                export wasi:usb/transfers@0.2.1;
                export wasi:usb/device@0.2.1;
                export wasi:usb/hotplug@0.2.1;
            }",
        with: {
            "wasi:usb/errors@0.2.1": usbstack_usb::bindings::wasi::usb::errors,
            "wasi:usb/configuration@0.2.1": usbstack_usb::bindings::wasi::usb::configuration,
            "wasi:usb/descriptors@0.2.1": usbstack_usb::bindings::wasi::usb::descriptors,
        },
        generate_all,
    });

    use super::Tracer;
    export!(Tracer);
}

struct Tracer;

fn print(line: Arguments<'_>) {
    // A trace that cannot be written must not disturb the driver.
    _ = Output::stderr().write_all(format!("usb: {line}\n").as_bytes());
}

/// Prints a call, with its error if it failed.
fn traced<T>(call: Arguments<'_>, result: Result<T>) -> Result<T> {
    match &result {
        Ok(_) => print(call),
        Err(error) => print(format_args!("{call}: {}", error.cause())),
    }
    result
}
