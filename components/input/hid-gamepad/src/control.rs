//! The controls of the standard layout, and how an element's value sets each.

use usbstack_input::{Buttons, State};

use crate::descriptor::{Field, Logical};

/// In the order of a hat's directions.
pub const DPAD: [Buttons; 4] = [Buttons::DPAD_UP, Buttons::DPAD_RIGHT, Buttons::DPAD_DOWN, Buttons::DPAD_LEFT];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Control {
    Button(Buttons),
    /// By its bit in `extra_buttons`.
    Extra(u32),
    Hat,
    LeftX,
    LeftY,
    RightX,
    RightY,
    LeftTrigger,
    RightTrigger,
}

impl Control {
    pub fn is_button(self) -> bool {
        matches!(self, Self::Button(_) | Self::Extra(_))
    }

    pub fn set(self, state: &mut State, field: &Field, value: i64) {
        let logical = field.logical;
        let is_null = field.is_null(value);
        let stick = || if is_null { 0 } else { stick(logical, value) };
        let trigger = || if is_null { 0 } else { trigger(logical, value) };
        match self {
            Self::Button(button) => state.buttons.set(button, value != 0),
            Self::Extra(bit) => state.extra_buttons = state.extra_buttons & !(1 << bit) | u32::from(value != 0) << bit,
            Self::Hat => state.buttons = (state.buttons - Buttons::from_iter(DPAD)) | dpad(logical, value),
            Self::LeftX => state.left_stick.x = stick(),
            Self::LeftY => state.left_stick.y = stick(),
            Self::RightX => state.right_stick.x = stick(),
            Self::RightY => state.right_stick.y = stick(),
            Self::LeftTrigger => state.left_trigger = trigger(),
            Self::RightTrigger => state.right_trigger = trigger(),
        }
    }

    /// As [`set`](Self::set), from a level that is already in the control's own range.
    pub fn put(self, state: &mut State, level: i32) {
        match self {
            Self::Button(button) => state.buttons.set(button, level != 0),
            Self::Extra(bit) => state.extra_buttons = state.extra_buttons & !(1 << bit) | u32::from(level != 0) << bit,
            Self::Hat => unreachable!("a wire leads to one direction of the d-pad"),
            Self::LeftX => state.left_stick.x = level as i16,
            Self::LeftY => state.left_stick.y = level as i16,
            Self::RightX => state.right_stick.x = level as i16,
            Self::RightY => state.right_stick.y = level as i16,
            Self::LeftTrigger => state.left_trigger = level as u16,
            Self::RightTrigger => state.right_trigger = level as u16,
        }
    }
}

/// A hat runs clockwise from up, in eight steps or four. Out of range it is centred, with or without Null State.
#[inline(always)]
fn dpad(logical: Logical, value: i64) -> Buttons {
    let eighths_a_step = if logical.maximum - logical.minimum == 3 { 2 } else { 1 };
    match logical.index(value).map(|steps| steps as usize * eighths_a_step) {
        Some(eighths @ 0..8) => DPAD[eighths / 2] | DPAD[eighths.div_ceil(2) % 4],
        _ => Buttons::empty(),
    }
}

/// The same as a bit for each direction, clockwise from up.
pub fn hat(logical: Logical, value: i64) -> u8 {
    let held = dpad(logical, value);
    (0..).zip(DPAD).map(|(bit, direction)| u8::from(held.contains(direction)) << bit).sum()
}

/// `part / whole` of `full`, to the nearest, and never outside 0 to `full`.
fn scale(part: i64, whole: i64, full: i64) -> i64 {
    // 33 bits by 16 cannot overflow, and the check would be a library call in Wasm.
    if whole <= 0 { 0 } else { (part.clamp(0, whole).wrapping_mul(full) + whole / 2) / whole }
}

/// Each half is scaled on its own, so that 0, 128 and 255 are exactly left, centre and right.
#[inline(always)]
pub fn stick(Logical { minimum, maximum }: Logical, value: i64) -> i16 {
    let centre = (minimum + maximum + 1).div_euclid(2);
    let travel = |part, half| scale(part, half, i16::MAX.into()) as i16;
    if value < centre { -travel(centre - value, centre - minimum) } else { travel(value - centre, maximum - centre) }
}

#[inline(always)]
fn trigger(Logical { minimum, maximum }: Logical, value: i64) -> u16 {
    scale(value - minimum, maximum - minimum, u16::MAX.into()) as u16
}
