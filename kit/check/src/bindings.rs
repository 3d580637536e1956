//! Bare imports. Those of the drivers' libraries would cut or refuse a wrong answer before a checker saw it.

#![allow(unsafe_code)]

wit_bindgen::generate!({
    path: ["../../wit/usb", "../../wit/storage", "../../wit/input", "../../wit/serial", "wit"],
    inline: "package usbstack:bindings; world checker {
        import usbstack:storage/block@0.1.0;
        import usbstack:storage/volume@0.1.0;
        import usbstack:input/reports@0.1.0;
        import usbstack:input/gamepad@0.1.0;
        import usbstack:serial/serial@0.1.0;
        import usbstack:check/rig;
    }",
    with: {
        "wasi:usb/errors@0.2.1": usbstack_usb::bindings::wasi::usb::errors,
        "wasi:usb/transfers@0.2.1": usbstack_usb::bindings::wasi::usb::transfers,
        "usbstack:storage/types@0.1.0": usbstack_storage::types,
        "usbstack:input/types@0.1.0": usbstack_input::types,
        "usbstack:serial/types@0.1.0": usbstack_serial::types,
    },
    generate_all,
});
