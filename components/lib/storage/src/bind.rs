/// Generates bindings for one side of one interface, over this crate's types.
macro_rules! bind {
    ($world:literal, $interface:literal $(, $($option:tt)+)?) => {
        wit_bindgen::generate!({
            path: ["../../../wit/usb", "../../../wit/storage"],
            inline: $world,
            type_section_suffix: $world,
            with: {
                "wasi:usb/errors@0.2.1": usbstack_usb::bindings::wasi::usb::errors,
                "wasi:usb/transfers@0.2.1": usbstack_usb::bindings::wasi::usb::transfers,
                "usbstack:storage/types@0.1.0": crate::types,
                $interface: generate,
            },
            $($($option)+)?
        });
    };
}
