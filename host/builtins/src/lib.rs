//! The built-in components, compositions and WIT, embedded.

#![deny(missing_docs)]

/// By name: `exfat` is the package `usbstack:exfat`.
pub static COMPONENTS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/components.rs"));

/// The descriptions that the drivers among them carry, by name. Here they are found without reading any component.
pub static DESCRIPTIONS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/descriptions.rs"));

/// By file name, such as `files.wac`.
pub static COMPOSITIONS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/compositions.rs"));

/// By path within `wit/`.
pub static WIT: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/wit.rs"));

/// The bytes of a built-in component, such as `exfat`.
pub fn component(name: &str) -> Option<&'static [u8]> {
    COMPONENTS.iter().find(|(known, _)| *known == name).map(|(_, bytes)| *bytes)
}

/// The text of a built-in stack, such as `files.wac`.
pub fn composition(file: &str) -> Option<&'static str> {
    COMPOSITIONS.iter().find(|(known, _)| *known == file).map(|(_, source)| *source)
}
