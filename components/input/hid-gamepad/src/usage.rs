//! The usages that matter to a pad, from the HID Usage Tables.

use std::ops::RangeInclusive;

use crate::descriptor::Usage;

// Generic Desktop.
const MOUSE: Usage = 0x01_0002;
pub const JOYSTICK: Usage = 0x01_0004;
pub const GAME_PAD: Usage = 0x01_0005;
const KEYBOARD: Usage = 0x01_0006;
pub const X: Usage = 0x01_0030;
pub const Y: Usage = 0x01_0031;
pub const Z: Usage = 0x01_0032;
pub const RX: Usage = 0x01_0033;
pub const RY: Usage = 0x01_0034;
pub const RZ: Usage = 0x01_0035;
pub const WHEEL: Usage = 0x01_0038;
pub const HAT_SWITCH: Usage = 0x01_0039;
pub const START: Usage = 0x01_003d;
pub const SELECT: Usage = 0x01_003e;
const SYSTEM_CONTROL: Usage = 0x01_0080;
pub const DPAD_UP: Usage = 0x01_0090;
pub const DPAD_DOWN: Usage = 0x01_0091;
pub const DPAD_RIGHT: Usage = 0x01_0092;
pub const DPAD_LEFT: Usage = 0x01_0093;
// Simulation Controls.
pub const RUDDER: Usage = 0x02_00ba;
pub const THROTTLE: Usage = 0x02_00bb;
pub const ACCELERATOR: Usage = 0x02_00c4;
pub const BRAKE: Usage = 0x02_00c5;
pub const STEERING: Usage = 0x02_00c8;
/// Button N is this plus N.
pub const BUTTON_PAGE: Usage = 0x09_0000;
/// As many as SDL sees on Linux.
pub const BUTTONS: RangeInclusive<Usage> = BUTTON_PAGE + 1..=BUTTON_PAGE + 79;
// Consumer.
const CONSUMER_CONTROL: Usage = 0x0c_0001;
pub const AC_HOME: Usage = 0x0c_0223;
pub const AC_BACK: Usage = 0x0c_0224;

/// The keys that pads have beside their buttons, each with Linux's event code for it.
pub const OTHER_KEYS: [(Usage, u32); 15] = [
    (0x01_0085, 139), // System Main Menu
    (0x0c_0030, 116), // Power
    (0x0c_0040, 139), // Menu
    (0x0c_00b2, 167), // Record
    (0x0c_00b3, 208), // Fast Forward
    (0x0c_00b4, 168), // Rewind
    (0x0c_00b5, 163), // Scan Next Track
    (0x0c_00b6, 165), // Scan Previous Track
    (0x0c_00cd, 164), // Play/Pause
    (0x0c_00e2, 113), // Mute
    (0x0c_00e9, 115), // Volume Increment
    (0x0c_00ea, 114), // Volume Decrement
    (0x0c_0221, 217), // AC Search
    (AC_HOME, 172),
    (AC_BACK, 158),
];

/// Whether it is an axis or a hat, and not just on or off.
pub fn has_range(usage: Usage) -> bool {
    matches!(usage, X..=HAT_SWITCH | RUDDER..=STEERING)
}

/// What an application collection makes a device, for a message.
pub fn describe(application: Usage) -> String {
    match application {
        MOUSE => "a mouse".into(),
        KEYBOARD => "a keyboard".into(),
        SYSTEM_CONTROL | CONSUMER_CONTROL => "a keyboard's power or media keys".into(),
        _ => format!("a device with usage {:04x}:{:04x}", application >> 16, application & 0xffff),
    }
}
