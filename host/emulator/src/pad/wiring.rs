//! What the emulated pads' controls do, and how each pad reports them.

use std::f32::consts::TAU;

/// That of [`Pad::stadia`](super::Pad::stadia).
#[rustfmt::skip]
pub const REPORT_DESCRIPTOR: &[u8] = &[
    0x05, 0x01, 0x09, 0x05, 0xa1, 0x01, 0x85, 0x03, // Game Pad, report 3
    0xa4, 0x05, 0x09, 0x19, 0x01, 0x29, 0x14,       // Push; buttons 1 to 20
    0x15, 0x00, 0x25, 0x01, 0x75, 0x01, 0x95, 0x14, 0x81, 0x02, 0xb4,
    0x09, 0x39,                                     // A hat, from 1 to 8
    0x15, 0x01, 0x25, 0x08, 0x75, 0x04, 0x95, 0x01, 0x81, 0x42,
    0x09, 0x30, 0x09, 0x31, 0x09, 0x32, 0x09, 0x35, // X, Y, Z, Rz
    0x16, 0x01, 0x80, 0x26, 0xff, 0x7f, 0x75, 0x10, 0x95, 0x04, 0x81, 0x02,
    0x05, 0x02, 0x09, 0xc5, 0x09, 0xc4,             // Brake, Accelerator
    0x15, 0x00, 0x26, 0xff, 0x00, 0x75, 0x08, 0x95, 0x02, 0x81, 0x02,
    0x85, 0x05, 0x06, 0x00, 0xff, 0x09, 0x01,       // Output report 5: the motors
    0x95, 0x04, 0x91, 0x02,
    0xc0,
];

/// For each button in the tour's order, its usage on the HID pad and its bit on the Xbox pad:
/// the face buttons from south, the shoulders, back, start, guide and the sticks.
const BUTTONS: [(u8, u8); 11] =
    [(1, 12), (2, 13), (4, 14), (5, 15), (7, 8), (8, 9), (11, 5), (12, 4), (13, 10), (14, 6), (15, 7)];
const HID_TRIGGER_BUTTONS: [u8; 2] = [20, 19];
const TRIGGER_SWITCH: u8 = 32;
/// The Xbox pad's bits for each position of the hat.
const XINPUT_DPAD: [u16; 9] = [0b0000, 0b0001, 0b1001, 0b1000, 0b1010, 0b0010, 0b0110, 0b0100, 0b0101];

pub const STEPS_A_BUTTON: u64 = 25;
const STEPS_A_TURN: u64 = 200;

#[derive(Clone, Copy, Default)]
pub struct Controls {
    /// An index into `BUTTONS`.
    button: Option<usize>,
    /// 0 is centred, 1 is up, and the rest follow clockwise.
    hat: u8,
    /// Left x and y, then right x and y. Down is positive.
    sticks: [i16; 4],
    triggers: [u8; 2],
}

impl Controls {
    /// The sticks circle, the triggers pump, and the buttons and the hat take turns.
    pub fn tour(step: u64) -> Self {
        let (sine, cosine) = ((step % STEPS_A_TURN) as f32 / STEPS_A_TURN as f32 * TAU).sin_cos();
        let turn = step / STEPS_A_BUTTON;
        Self {
            button: Some((turn % BUTTONS.len() as u64) as usize),
            hat: (turn % XINPUT_DPAD.len() as u64) as u8,
            sticks: [sine, -cosine, -sine / 2.0, cosine / 2.0].map(|part| (part * f32::from(i16::MAX)) as i16),
            triggers: [sine, -sine].map(|part| (part * f32::from(u8::MAX)) as u8),
        }
    }

    pub fn numbered(number: u64) -> Self {
        Self { sticks: [number, 0, number >> 15, 0].map(|bits| (bits & 0x7fff) as i16), ..Self::default() }
    }

    pub fn hid_report(self) -> Vec<u8> {
        let pulled = HID_TRIGGER_BUTTONS.into_iter().zip(self.triggers).filter(|(_, travel)| *travel >= TRIGGER_SWITCH);
        let usages = pulled.map(|(usage, _)| usage).chain(self.button.map(|button| BUTTONS[button].0));
        let bits = usages.fold(u32::from(self.hat) << 20, |bits, usage| bits | 1 << (usage - 1));
        [&[3], &bits.to_le_bytes()[..3], self.sticks.map(i16::to_le_bytes).as_flattened(), &self.triggers].concat()
    }

    pub fn xinput_report(self) -> Vec<u8> {
        let bits = XINPUT_DPAD[usize::from(self.hat)] | self.button.map_or(0, |button| 1 << BUTTONS[button].1);
        let [left_x, left_y, right_x, right_y] = self.sticks;
        let sticks = [left_x, -left_y, right_x, -right_y].map(i16::to_le_bytes);
        [&[0x00, 0x14][..], &bits.to_le_bytes(), &self.triggers, sticks.as_flattened(), &[0; 6]].concat()
    }
}
