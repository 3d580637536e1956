use usbstack_input::{Buttons, State, Stick};
use zerocopy::FromBytes;
use zerocopy::little_endian::{I16, U16};

const INPUT: u8 = 0;
pub(crate) const LENGTH: u8 = size_of::<Report>() as u8;

#[derive(FromBytes)]
#[repr(C)]
struct Report {
    kind: u8,
    length: u8,
    buttons: U16,
    triggers: [u8; 2],
    /// Left, then right; x, then y. Up is positive.
    sticks: [[I16; 2]; 2],
    unused: [u8; 6],
}

/// From bit 0.
const BUTTONS: [Buttons; 16] = [
    Buttons::DPAD_UP,
    Buttons::DPAD_DOWN,
    Buttons::DPAD_LEFT,
    Buttons::DPAD_RIGHT,
    Buttons::START,
    Buttons::BACK,
    Buttons::LEFT_STICK,
    Buttons::RIGHT_STICK,
    Buttons::LEFT_SHOULDER,
    Buttons::RIGHT_SHOULDER,
    Buttons::GUIDE,
    Buttons::empty(),
    Buttons::SOUTH,
    Buttons::EAST,
    Buttons::WEST,
    Buttons::NORTH,
];

/// The state in a message from the pad. `None` for a short one, or one about its lights or headset.
pub fn decode(message: &[u8]) -> Option<State> {
    let (report, _) = Report::read_from_prefix(message).ok()?;
    if report.kind != INPUT || report.length < LENGTH {
        return None;
    }
    let pressed = BUTTONS.into_iter().enumerate().filter(|(bit, _)| report.buttons.get() >> bit & 1 != 0);
    let buttons = pressed.map(|(_, button)| button).collect();
    let [left_trigger, right_trigger] = report.triggers.map(|travel| u16::from(travel) * 0x101);
    let [left_stick, right_stick] =
        report.sticks.map(|[x, y]| Stick { x: x.get().max(-i16::MAX), y: y.get().saturating_neg() });
    let mut state = State { buttons, extra_buttons: 0, left_stick, right_stick, left_trigger, right_trigger };
    state.derive_trigger_buttons(Buttons::all());
    Some(state)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(body: &[u8]) -> Vec<u8> {
        let mut report = [&[0x00, 0x14], body].concat();
        report.resize(20, 0);
        report
    }

    #[test]
    fn sticks_are_turned_so_that_down_is_positive() {
        let state = decode(&report(&[0, 0, 0, 0, 0x00, 0x80, 0xff, 0x7f, 0x10, 0x00, 0x00, 0x80])).unwrap();
        assert_eq!(state.left_stick, Stick { x: -32767, y: -32767 });
        assert_eq!(state.right_stick, Stick { x: 16, y: 32767 });
    }

    #[test]
    fn buttons_are_named_by_position() {
        let buttons = |bytes: [u8; 2]| decode(&report(&bytes)).unwrap().buttons;
        assert_eq!(buttons([0x11, 0x10]), Buttons::DPAD_UP | Buttons::START | Buttons::SOUTH);
        assert_eq!(buttons([0x22, 0x21]), Buttons::DPAD_DOWN | Buttons::BACK | Buttons::EAST | Buttons::LEFT_SHOULDER);
        assert_eq!(buttons([0x44, 0x4c]), Buttons::DPAD_LEFT | Buttons::LEFT_STICK | Buttons::WEST | Buttons::GUIDE);
        let rest = Buttons::DPAD_RIGHT | Buttons::RIGHT_STICK | Buttons::NORTH | Buttons::RIGHT_SHOULDER;
        assert_eq!(buttons([0x88, 0x82]), rest);
    }

    #[test]
    fn a_trigger_past_an_eighth_presses_its_button() {
        let state = decode(&report(&[0, 0, 31, 255])).unwrap();
        assert_eq!((state.left_trigger, state.right_trigger, state.buttons), (7967, 65535, Buttons::RIGHT_TRIGGER));
    }

    #[test]
    fn other_messages_are_skipped_and_trailing_bytes_ignored() {
        assert_eq!(decode(&[0x01, 0x03, 0x0e]), None);
        assert_eq!(decode(&[&[0x01, 0x03, 0x0e], &[0; 29][..]].concat()), None);
        assert_eq!(decode(&report(&[])[..19]), None);
        assert_eq!(decode(&[report(&[]), vec![0xff; 12]].concat()), Some(State::REST));
    }
}
