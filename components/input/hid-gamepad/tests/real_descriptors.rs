//! Descriptors dumped from real devices. `USBSTACK_HID_DESCRIPTORS` names their folder: a `NAME.hex` for each.

mod common;

use std::fs;
use std::path::PathBuf;

use common::{hex, raw};
use usbstack_hid_gamepad::Decoder;
use usbstack_hid_gamepad::descriptor::Descriptor;
use usbstack_input::{Buttons, ErrorKind, State, Stick};

const STICKS: [u32; 4] = [0x01_0030, 0x01_0031, 0x01_0032, 0x01_0035];

fn folder() -> PathBuf {
    std::env::var_os("USBSTACK_HID_DESCRIPTORS").expect("set USBSTACK_HID_DESCRIPTORS to the dumps' folder").into()
}

fn dump(name: &str) -> Vec<u8> {
    hex(&fs::read_to_string(folder().join(name).with_extension("hex")).unwrap())
}

fn values<const N: usize>(name: &str, usages: [u32; N], report: &[u8]) -> [i64; N] {
    usages.map(|usage| *raw(&dump(name), usage, report).last().unwrap())
}

fn padded(start: &str, length: usize) -> Vec<u8> {
    let mut report = hex(start);
    report.resize(length, 0);
    report
}

#[test]
fn every_dump_parses() {
    let files = fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path());
    let dumps: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == "hex")).collect();
    assert!(dumps.len() >= 8);
    for path in dumps {
        let parsed = Descriptor::parse(&hex(&fs::read_to_string(&path).unwrap()));
        assert!(parsed.is_ok(), "{}: {parsed:?}", path.display());
    }
}

#[test]
fn reports_have_their_known_lengths_and_only_pads_are_pads() {
    for (name, id, length, is_pad) in [
        ("stadia", 3, 10, true),
        ("dualshock4", 1, 64, true),
        ("dualsense", 1, 64, true),
        ("switch-pro", 0x30, 64, true),
        ("logitech-f310", 0, 8, true),
        ("dragonrise", 0, 8, true),
        ("boot-keyboard", 0, 8, false),
        ("mouse", 0, 5, false),
    ] {
        assert_eq!(Descriptor::parse(&dump(name)).unwrap().input_lengths[id], length, "{name}");
        let refusal = Decoder::new(&dump(name), 0, 0).err().map(|error| error.kind);
        assert_eq!(refusal, (!is_pad).then_some(ErrorKind::Unrecognized), "{name}");
    }
}

#[test]
fn stadia_reports_of_either_firmware() {
    for length in [10, 11] {
        let report = padded("03 08 0e 00 80 80 80 80 ff ac", length);
        assert_eq!(values("stadia", STICKS, &report), [128; 4]);
        assert_eq!(values("stadia", [0x02_00c5, 0x02_00c4], &report), [255, 172]);
        let buttons = Buttons::LEFT_TRIGGER | Buttons::RIGHT_TRIGGER;
        let expected =
            State { buttons, extra_buttons: 1, left_trigger: 65535, right_trigger: 172 * 257, ..State::REST };
        assert_eq!(Decoder::new(&dump("stadia"), 0x18d1, 0x9400).unwrap().decode(&report), Some(expected));
    }
}

#[test]
fn the_guess_gets_the_stadias_standard_buttons_right() {
    let pad = |vendor, product| Decoder::new(&dump("stadia"), vendor, product).unwrap();
    // The four before these bits are buttons 17 to 20, which Linux has no names for.
    for bit in 4..15 {
        let report = [&[3, 8][..], &(1u16 << bit).to_le_bytes(), &[128; 4], &[0; 2]].concat();
        let [guessed, known] = [pad(0, 0), pad(0x18d1, 0x9400)].map(|mut pad| pad.decode(&report).unwrap());
        assert_eq!(guessed, known, "bit {bit}");
    }
}

#[test]
fn dualshock4_report_and_its_counter() {
    let mut report = padded("01 00 ff 80 80 22 09 15 00 c8", 64);
    assert_eq!(values("dualshock4", STICKS, &report), [0, 255, 128, 128]);
    assert_eq!(values("dualshock4", [0x01_0033, 0x01_0034], &report), [0, 200]);
    let buttons =
        Buttons::DPAD_RIGHT | Buttons::SOUTH | Buttons::LEFT_SHOULDER | Buttons::RIGHT_TRIGGER | Buttons::GUIDE;
    let expected =
        State { buttons, left_stick: Stick { x: -32767, y: 32767 }, right_trigger: 200 * 257, ..State::REST };
    let mut pad = Decoder::new(&dump("dualshock4"), 0x054c, 0x09cc).unwrap();
    assert_eq!(pad.decode(&report), Some(expected));
    report[7] += 4;
    assert_eq!(pad.decode(&report), None);
}

#[test]
fn dualsense_has_its_triggers_and_mute_button() {
    let state = Decoder::new(&dump("dualsense"), 0x054c, 0x0ce6)
        .unwrap()
        .decode(&padded("01 80 80 ff 80 11 22 07 18 00 04", 64));
    let (buttons, right_stick) = (Buttons::WEST, Stick { x: 32767, y: 0 });
    let expected =
        State { buttons, extra_buttons: 0b10, right_stick, left_trigger: 0x1111, right_trigger: 0x2222, ..State::REST };
    assert_eq!(state, Some(expected));
}

#[test]
fn f310_triggers_are_switches() {
    let state = Decoder::new(&dump("logitech-f310"), 0x046d, 0xc216).unwrap().decode(&hex("80 80 80 80 48 04 00 00"));
    assert_eq!(
        state,
        Some(State { buttons: Buttons::EAST | Buttons::LEFT_TRIGGER, left_trigger: 65535, ..State::REST })
    );
}

#[test]
fn dragonrise_reports_and_its_wandering_byte() {
    let mut pad = Decoder::new(&dump("dragonrise"), 0x0079, 0x0006).unwrap();
    let nearly_centred = Stick { x: -256, y: -256 };
    let report = hex("00 00 86 7f 7f 1f 00 c0");
    assert_eq!(values("dragonrise", STICKS, &report), [0, 0, 127, 127]);
    let left_stick = Stick { x: -32767, y: -32767 };
    assert_eq!(
        pad.decode(&report),
        Some(State { buttons: Buttons::NORTH, left_stick, right_stick: nearly_centred, ..State::REST })
    );
    // Case 3.
    assert_eq!(pad.decode(&hex("7f 7f 85 7f 7f 0f 00 c0")).unwrap().right_stick, nearly_centred);
    assert_eq!(pad.decode(&hex("7f 7f 87 7f 7f 0f 00 c0")), None);
}

#[test]
fn captured_xbox_360_report() {
    let state = usbstack_xinput::decode(&padded("00 14 00 00 00 00 02 ef 07 fe 8e 07 d2 fd", 20));
    // On the wire up is positive.
    let (left_stick, right_stick) = (Stick { x: -4350, y: 505 }, Stick { x: 1934, y: 558 });
    assert_eq!(state, Some(State { left_stick, right_stick, ..State::REST }));
}
