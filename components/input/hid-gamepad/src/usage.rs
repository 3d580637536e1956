//! The usages that matter to a pad, from the HID Usage Tables.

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
pub const HAT_SWITCH: Usage = 0x01_0039;
pub const START: Usage = 0x01_003d;
pub const SELECT: Usage = 0x01_003e;
const SYSTEM_CONTROL: Usage = 0x01_0080;
pub const DPAD_UP: Usage = 0x01_0090;
pub const DPAD_DOWN: Usage = 0x01_0091;
pub const DPAD_RIGHT: Usage = 0x01_0092;
pub const DPAD_LEFT: Usage = 0x01_0093;
// Simulation Controls.
pub const ACCELERATOR: Usage = 0x02_00c4;
pub const BRAKE: Usage = 0x02_00c5;
/// Button N is this plus N.
pub const BUTTON_PAGE: Usage = 0x09_0000;
// Consumer.
const CONSUMER_CONTROL: Usage = 0x0c_0001;
pub const AC_HOME: Usage = 0x0c_0223;
pub const AC_BACK: Usage = 0x0c_0224;

/// What an application collection makes a device, for a message.
pub fn describe(application: Usage) -> String {
    match application {
        MOUSE => "a mouse".into(),
        KEYBOARD => "a keyboard".into(),
        SYSTEM_CONTROL | CONSUMER_CONTROL => "a keyboard's power or media keys".into(),
        _ => format!("a device with usage {:04x}:{:04x}", application >> 16, application & 0xffff),
    }
}
