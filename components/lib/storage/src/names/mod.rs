//! The `names` interface. `wit/extensions/names.wit` is its contract.
//!
//! A driver answers it in three methods of its [`FileSystem`](crate::FileSystem), and with
//! [`export_names!`](crate::export_names). A [`ShortcutVolume`](crate::ShortcutVolume) imports it.

/// Generates bindings for one side of `names`.
macro_rules! bind_names {
    ($world:literal, { $($name:literal: $type:path),* } $(, $($option:tt)+)?) => {
        wit_bindgen::generate!({
            path: ["../../../wit/usb", "../../../wit/storage", "../../../wit/extensions"],
            inline: $world,
            type_section_suffix: $world,
            with: {
                "wasi:usb/errors@0.2.1": usbstack_usb::bindings::wasi::usb::errors,
                "wasi:usb/transfers@0.2.1": usbstack_usb::bindings::wasi::usb::transfers,
                "usbstack:storage/types@0.1.0": crate::types,
                "usbstack:extensions/names@0.1.0": generate,
                "usbstack:extensions/names@0.1.0/details": crate::names::Details,
                $($name: $type,)*
            },
            $($($option)+)?
        });
    };
}

#[doc(hidden)]
pub mod export;

#[allow(unsafe_code, missing_docs)]
mod bindings {
    bind_names!("package usbstack:bindings; world names-import { import usbstack:extensions/names@0.1.0; }", {});
}

pub(crate) use bindings::usbstack::extensions::names as import;
pub use import::Features;

use crate::Entry;

/// What an [`Entry`] cannot say. It comes from the disk, so escape it before printing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Details {
    /// The name as stored, if it is not UTF-8.
    pub stored_name: Option<Vec<u8>>,
    /// Where a symbolic link or a junction leads, with `/` between names.
    pub link_target: Option<Vec<u8>>,
    /// What it is, if it is no file, folder or link, such as "a block device".
    pub special: Option<String>,
    /// Its named streams, which are read as files are.
    pub streams: Vec<Entry>,
}

/// Why a link to `target` may lead out of a tree, if it lies `depth` folders below the top of that tree.
///
/// A target that passes climbs only through the link's own folders, and then only descends. So if every link of a
/// tree passes, none leads out, whatever the others are and however names are compared.
pub fn escape_of_link(target: &[u8], depth: usize) -> Option<&'static str> {
    let escape = |separators: &[u8]| {
        let names = target.split(|byte| separators.contains(byte)).filter(|name| !matches!(*name, b"" | b"."));
        let is_up = |name: &&[u8]| *name == b"..";
        match target.first() {
            None => Some("is empty"),
            Some(first) if separators.contains(first) => Some("is absolute"),
            _ if names.clone().take_while(is_up).count() > depth => Some("lies outside"),
            _ if names.skip_while(is_up).any(|name| is_up(&name)) => Some("has .. after a name, and may lie outside"),
            _ => None,
        }
    };
    // Windows takes either separator.
    escape(b"/").or_else(|| escape(b"/\\")).or(target.contains(&0).then_some("has a zero byte"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_links_that_cannot_leave_their_tree_pass() {
        for (target, depth) in [("a", 0), (".", 0), ("./a//b/", 0), ("..", 1), ("../.././a", 2), ("..a/b..", 0)] {
            assert_eq!(escape_of_link(target.as_bytes(), depth), None, "{target}");
        }
        for (target, depth) in
            [("", 1), ("/a", 9), ("..", 0), ("./../../a", 1), ("a/../b", 9), ("..\\a", 0), ("a\0", 0)]
        {
            assert!(escape_of_link(target.as_bytes(), depth).is_some(), "{target}");
        }
    }
}
