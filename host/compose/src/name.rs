//! The pieces of an interface's name, `namespace:package/interface@version`.

/// The two packages that WASI USB goes by.
const USB: [&str; 2] = ["wasi:usb", "component:usb"];

pub fn unversioned(name: &str) -> &str {
    name.split_once('@').map_or(name, |(name, _)| name)
}

pub fn version(name: &str) -> Option<&str> {
    name.split_once('@').map(|(_, version)| version)
}

/// Empty for a plain name.
pub fn package(name: &str) -> &str {
    unversioned(name).rsplit_once('/').map_or("", |(package, _)| package)
}

/// What a composition calls it: `block` for `usbstack:storage/block@0.1.0`.
pub fn short(name: &str) -> &str {
    let name = unversioned(name);
    name.rsplit_once('/').map_or(name, |(_, short)| short)
}

pub fn is_usb(name: &str) -> bool {
    USB.contains(&package(name))
}

/// The interface's short name, if it is one of WASI USB's.
pub fn usb(name: &str) -> Option<&str> {
    is_usb(name).then(|| short(name))
}
