//! The interfaces that the host itself calls on a stack.

mod convert;

pub use self::mount::usbstack::storage::types as wire;

pub mod mount {
    wasmtime::component::bindgen!({
        path: ["../../wit/usb", "../../wit/storage", "../../wit/mount"],
        world: "usbstack:mount/stack",
        exports: { default: async },
    });
}

pub mod probe {
    wasmtime::component::bindgen!({
        path: ["../../wit/usb", "../../wit/storage", "../../wit/probe"],
        world: "usbstack:probe/stack",
        exports: { default: async },
        with: { "usbstack:storage/types": super::wire, "wasi:usb": super::mount::wasi::usb },
    });
}

pub mod names {
    wasmtime::component::bindgen!({
        path: ["../../wit/usb", "../../wit/storage", "../../wit/extensions"],
        inline: "package usbstack:bindings; world stack { export usbstack:extensions/names@0.1.0; }",
        world: "usbstack:bindings/stack",
        exports: { default: async },
        with: { "usbstack:storage/types": super::wire, "wasi:usb": super::mount::wasi::usb },
    });
}
