//! `gamepad --learn`, built natively, with a script of reports in place of a person.

use usbstack_emulator::{Reply, pad::Pad};
use usbstack_hid_gamepad::Decoder;
use usbstack_input::{Buttons, ErrorKind, Result};
use usbstack_native_tests::input::alone;
use usbstack_usb_hid::UsbHid;

/// A byte each for X, Y, Z, Rx, Ry, Rz and a hat, and then eight buttons.
const PAD: &[u8] = b"\x05\x01\x09\x05\xa1\x01\x19\x30\x29\x35\x15\x00\x26\xff\x00\x75\x08\x95\x06\x81\x02\
    \x09\x39\x25\x07\x95\x01\x81\x42\x05\x09\x19\x01\x29\x08\x25\x01\x75\x01\x95\x08\x81\x02\xc0";
/// Z is a trigger, and Rx is one that runs backwards. Button 8 is stuck.
const REST: [u8; 8] = [126, 130, 0, 255, 128, 128, 8, 0x80];
const HAT: usize = 6;
const BUTTONS: usize = 7;
const SOUTH: &[(usize, u8)] = &[(BUTTONS, 0x84)];

/// Each gesture is the bytes that change, one report after another. They then go back in the same order.
fn learn(gestures: &[&[(usize, u8)]]) -> (Result<String>, Vec<String>) {
    let (mut pad, mut report) = (Pad::hid(0x1209, 1, PAD), REST);
    for gesture in gestures {
        for (byte, value) in gesture.iter().copied().chain(gesture.iter().map(|&(byte, _)| (byte, REST[byte]))) {
            report[byte] = value;
            pad.push(Reply::Data(report.into()));
        }
    }
    pad.push(Reply::Unplug);
    let mut said = Vec::new();
    let line = usbstack_gamepad_learn::run(&UsbHid(alone(pad).0), |text| said.push(text.to_owned()));
    (line.map(|line| line.to_string()), said)
}

#[test]
fn each_kind_of_control_is_learnt_and_the_line_reads_the_pad() {
    let (line, said) = learn(&[
        SOUTH,
        &[(BUTTONS, 0x81)],
        // The east button again, where the west is asked for.
        &[(BUTTONS, 0x81)],
        SOUTH,
        SOUTH,
        SOUTH,
        SOUTH,
        // A trigger's switch closes before its axis has moved far.
        &[(BUTTONS, 0x82), (2, 40), (2, 255)],
        &[(3, 0), (BUTTONS, 0x88)],
        SOUTH,
        SOUTH,
        SOUTH,
        // A stick tilts as it is pressed in.
        &[(0, 255), (BUTTONS, 0x90)],
        SOUTH,
        &[(HAT, 0)],
        &[(HAT, 4)],
        &[(4, 0)],
        &[(4, 255)],
        SOUTH,
        &[(1, 200), (0, 255)],
        &[(1, 0)],
        &[(BUTTONS, 0xa0)],
        &[(BUTTONS, 0xc0)],
        SOUTH,
    ]);
    let line = line.unwrap();
    assert_eq!(
        line,
        "03000000091200000100000000000000,Emulated gamepad,a:b2,b:b0,lefttrigger:a2,righttrigger:a3~,leftstick:b4,\
        dpup:h0.1,dpdown:h0.4,dpleft:-a4,dpright:+a4,leftx:a0,lefty:a1~,+rightx:b5,-rightx:b6,platform:Linux,"
    );
    assert_eq!(said[4], "that is b:b0 already; press the west face button, or the south button to skip");

    let mut pad = Decoder::with_mappings(PAD, 0x1209, 1, &[line.parse().unwrap()]).unwrap();
    let state = pad.decode(&[255, 0, 0, 0, 0, 128, 8, 0xc4]).unwrap();
    assert_eq!(state.buttons, Buttons::SOUTH | Buttons::RIGHT_TRIGGER | Buttons::DPAD_LEFT);
    assert_eq!([state.left_stick.x, state.left_stick.y, state.right_stick.x], [32767, 32767, -32767]);
}

#[test]
fn an_unplug_leaves_no_line() {
    assert_eq!(learn(&[SOUTH, SOUTH]).0.unwrap_err().kind, ErrorKind::Disconnected);
}
