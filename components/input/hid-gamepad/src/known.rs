//! What a descriptor does not say: which button is where, and how to run the motors.

use usbstack_input::Buttons;

use crate::rumble::Protocol;

pub struct Model {
    /// The button usage of each of [`NUMBERED`].
    pub buttons: [u8; NUMBERED.len()],
    /// The button usage of the first extra button. The others follow it.
    pub first_extra: u8,
    pub rumble: Option<Protocol>,
}

pub const NUMBERED: [Buttons; 13] = [
    Buttons::SOUTH,
    Buttons::EAST,
    Buttons::WEST,
    Buttons::NORTH,
    Buttons::LEFT_SHOULDER,
    Buttons::RIGHT_SHOULDER,
    Buttons::LEFT_TRIGGER,
    Buttons::RIGHT_TRIGGER,
    Buttons::BACK,
    Buttons::START,
    Buttons::LEFT_STICK,
    Buttons::RIGHT_STICK,
    Buttons::GUIDE,
];

/// The order that most DirectInput pads have. Their face buttons vary.
pub const UNKNOWN: Model =
    Model { buttons: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13], first_extra: 14, rumble: None };

/// The order in which Linux names a Game Pad's buttons.
pub const LINUX: Model =
    Model { buttons: [1, 2, 4, 5, 7, 8, 9, 10, 11, 12, 14, 15, 13], first_extra: 16, rumble: None };

const WEST_FIRST: Model = Model { buttons: [2, 3, 1, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13], ..UNKNOWN };

const STADIA: Model =
    Model { buttons: [1, 2, 4, 5, 7, 8, 20, 19, 11, 12, 14, 15, 13], first_extra: 17, rumble: Some(Protocol::Stadia) };

pub fn model(vendor: u16, product: u16) -> Option<Model> {
    match (vendor, product) {
        (0x18d1, 0x9400) => Some(STADIA),
        (0x054c, 0x05c4 | 0x09cc) => Some(Model { rumble: Some(Protocol::DualShock4), ..WEST_FIRST }),
        (0x054c, 0x0ce6) => Some(Model { rumble: Some(Protocol::DualSense), ..WEST_FIRST }),
        // The Logitech F310 in D mode. It declares an output report, but has no motors.
        (0x046d, 0xc216) => Some(WEST_FIRST),
        _ => None,
    }
}
