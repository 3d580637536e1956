//! The built-in components, compositions and WIT, embedded.

/// By name: `exfat` is the package `usbstack:exfat`.
pub static COMPONENTS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/components.rs"));

/// By file name, such as `files.wac`.
pub static COMPOSITIONS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/compositions.rs"));

/// By path within `wit/`.
pub static WIT: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/wit.rs"));

pub fn component(name: &str) -> Option<&'static [u8]> {
    COMPONENTS.iter().find(|(known, _)| *known == name).map(|(_, bytes)| *bytes)
}

pub fn composition(file: &str) -> Option<&'static str> {
    COMPOSITIONS.iter().find(|(known, _)| *known == file).map(|(_, source)| *source)
}
