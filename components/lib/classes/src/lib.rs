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

/// The class, subclass and protocol of a keyboard that firmware can use (HID 1.11, 4.2 and 4.3).
pub const BOOT_KEYBOARD: [u8; 3] = [0x03, 0x01, 0x01];
/// The same, of a mouse.
pub const BOOT_MOUSE: [u8; 3] = [0x03, 0x01, 0x02];
/// The class of sticks and disks.
pub const MASS_STORAGE: u8 = 0x08;

/// What else a stick can act as, by the class, subclass and protocol of its interfaces.
/// Empty for an ordinary stick, and for a device that is no stick.
pub fn other_roles_of_stick(interfaces: &[[u8; 3]]) -> Vec<&'static str> {
    let role = |interface: &[u8; 3]| match *interface {
        BOOT_KEYBOARD => Some("a keyboard"),
        // Its reports decide, and only a driver that takes the interface can read what they mean.
        [0x03, ..] => Some("an input device, which can act as a keyboard"),
        // CDC's Ethernet, MDLM, EEM, NCM and MBIM, and the four codes that RNDIS goes by.
        [0x02, 0x06 | 0x0a | 0x0c | 0x0d | 0x0e, _]
        | [0x02, 0x02, 0xff]
        | [0xe0, 0x01, 0x03]
        | [0xef, 0x01 | 0x04, 0x01] => Some("a network card"),
        _ => None,
    };
    let is_stick = interfaces.iter().any(|[class, ..]| *class == MASS_STORAGE);
    let mut roles: Vec<_> = interfaces.iter().filter(|_| is_stick).filter_map(role).collect();
    roles.sort_unstable();
    roles.dedup();
    roles
}
