//! The rules of the standard layout that every driver follows.

use crate::{Buttons, Motors, State, Stick};

/// An eighth of a trigger's travel.
const TRIGGER_THRESHOLD: u16 = u16::MAX / 8;

impl Motors {
    /// Both motors stopped.
    pub const OFF: Self = Self { strong: 0, weak: 0 };

    /// The strong and the weak motor's speed, for pads that take a byte each.
    pub fn to_bytes(self) -> [u8; 2] {
        [self.strong, self.weak].map(|speed| speed.to_be_bytes()[0])
    }
}

impl State {
    /// Sticks centred, and nothing pressed.
    pub const REST: Self = Self {
        buttons: Buttons::empty(),
        extra_buttons: 0,
        left_stick: Stick { x: 0, y: 0 },
        right_stick: Stick { x: 0, y: 0 },
        left_trigger: 0,
        right_trigger: 0,
    };

    /// Sets these trigger buttons from the analogue triggers, for a pad that has no switches there.
    pub fn derive_trigger_buttons(&mut self, which: Buttons) {
        self.buttons.set(which & Buttons::LEFT_TRIGGER, self.left_trigger > TRIGGER_THRESHOLD);
        self.buttons.set(which & Buttons::RIGHT_TRIGGER, self.right_trigger > TRIGGER_THRESHOLD);
    }

    /// Becomes `next`, and gives it if that is a change.
    pub fn change_to(&mut self, next: Self) -> Option<Self> {
        (std::mem::replace(self, next) != next).then_some(next)
    }
}
