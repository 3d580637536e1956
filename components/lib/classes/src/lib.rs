//! Names for USB class codes, as grants take them and listings print them.
//!
//! The helpers for writing a class driver are in `usbstack-class`.

#![deny(missing_docs)]

/// A name for one code comes before any other name that includes the code.
pub const NAMES: &[(&str, &[u8])] = &[
    ("audio", &[0x01]),
    ("cdc-control", &[0x02]),
    ("hid", &[0x03]),
    ("physical", &[0x05]),
    ("image", &[0x06]),
    ("printer", &[0x07]),
    ("mass-storage", &[0x08]),
    ("hub", &[0x09]),
    ("cdc-data", &[0x0a]),
    ("smart-card", &[0x0b]),
    ("video", &[0x0e]),
    ("billboard", &[0x11]),
    ("diagnostic", &[0xdc]),
    ("wireless", &[0xe0]),
    ("miscellaneous", &[0xef]),
    ("application", &[0xfe]),
    ("vendor", &[0xff]),
    ("storage", &[0x08]),
    ("cdc", &[0x02, 0x0a]),
];

/// The name of a class code: `name(0x08)` is `mass-storage`.
pub fn name(code: u8) -> Option<&'static str> {
    NAMES.iter().find(|(_, codes)| *codes == [code]).map(|(name, _)| *name)
}

/// The codes that a name stands for, in any case and with `_` or a space for `-`.
pub fn codes(name: &str) -> Option<&'static [u8]> {
    let name = name.replace(['_', ' '], "-");
    NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name)).map(|(_, codes)| *codes)
}
