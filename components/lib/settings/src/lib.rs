//! A component's own settings, from `wasi:config/store`. Only a component can call these.
//!
//! Read them in a driver's `component.rs`, and pass them to its library as plain values:
//!
//! ```ignore
//! let codepage = usbstack_settings::get("codepage");
//! ```

#![deny(missing_docs)]

#[allow(unsafe_code, missing_docs)]
mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit/config",
        inline: "package usbstack:bindings; world settings { import wasi:config/store@0.2.0-rc.1; }",
        generate_all,
    });
}

/// The value of `--set PACKAGE.KEY=VALUE`. A host that cannot answer has no settings.
pub fn get(key: &str) -> Option<String> {
    bindings::wasi::config::store::get(key).ok().flatten()
}

/// The bytes of the key file or passphrase that the user gave this component.
pub fn secret() -> Option<Vec<u8>> {
    hex::decode(get("key-hex")?).ok()
}

/// As [`get`], with the host's reason if it cannot answer.
pub fn try_get(key: &str) -> Result<Option<String>, String> {
    use bindings::wasi::config::store::{Error, get};
    get(key).map_err(|(Error::Upstream(cause) | Error::Io(cause))| cause)
}
