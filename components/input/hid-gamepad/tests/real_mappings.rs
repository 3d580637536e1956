//! SDL's own mapping lines, on descriptors dumped from real pads.
//!
//! `USBSTACK_PADS` names a folder with `gamecontrollerdb.txt` and `luna.hex`, and `USBSTACK_HID_DESCRIPTORS` the other dumps'.

#[allow(dead_code)]
mod common;

use std::path::Path;
use std::{env, fs};

use usbstack_hid_gamepad::Decoder;
use usbstack_input::{Buttons, State, Stick};
use usbstack_pad_mappings::{Mapping, parse_lines};

fn read(variable: &str, name: &str) -> String {
    let folder = env::var_os(variable).unwrap_or_else(|| panic!("set {variable} to the folder with {name}"));
    fs::read_to_string(Path::new(&folder).join(name)).unwrap()
}

fn database() -> Vec<Mapping> {
    let text = read("USBSTACK_PADS", "gamecontrollerdb.txt");
    parse_lines(&text).map(|(number, line)| line.unwrap_or_else(|fault| panic!("line {number}: {fault}"))).collect()
}

fn dump(name: &str) -> Vec<u8> {
    let variable = if name == "luna" { "USBSTACK_PADS" } else { "USBSTACK_HID_DESCRIPTORS" };
    common::hex(&read(variable, &format!("{name}.hex")))
}

/// A pad, and where its report has each control.
struct RealPad {
    dump: &'static str,
    ids: (u16, u16),
    rest: &'static [u8],
    /// The bit of button 1. The others follow.
    first_button: usize,
    /// What SDL makes of each.
    buttons: &'static str,
    hat: usize,
    /// The bytes of left x and y, and right x and y.
    sticks: [usize; 4],
    triggers: Option<[usize; 2]>,
}

impl RealPad {
    /// With the database as the user's lines, and with only what is built in.
    fn check(&self) {
        for lines in [database(), Vec::new()] {
            self.check_with(&lines);
        }
    }

    fn check_with(&self, lines: &[Mapping]) {
        let descriptor = dump(self.dump);
        let with = |byte: usize, change: &dyn Fn(u8) -> u8| {
            let mut report = self.rest.to_vec();
            report[byte] = change(report[byte]);
            let mut pad = Decoder::with_mappings(&descriptor, self.ids.0, self.ids.1, lines).unwrap();
            pad.decode(&report).unwrap_or(State::REST)
        };
        assert_eq!(with(0, &|byte| byte), State::REST);
        for (bit, name) in (self.first_button..).zip(self.buttons.split_whitespace()) {
            let buttons = if name == "misc1" { Buttons::empty() } else { Buttons::from_name(name).unwrap() };
            let [left_trigger, right_trigger] =
                [Buttons::LEFT_TRIGGER, Buttons::RIGHT_TRIGGER].map(|it| if buttons == it { u16::MAX } else { 0 });
            let extra_buttons = (name == "misc1").into();
            let expected = State { buttons, extra_buttons, left_trigger, right_trigger, ..State::REST };
            assert_eq!(with(bit / 8, &|byte| byte | 1 << (bit % 8)), expected, "{name}");
        }
        let dpad = [Buttons::DPAD_UP, Buttons::DPAD_RIGHT, Buttons::DPAD_DOWN, Buttons::DPAD_LEFT];
        for (position, buttons) in [0, 2, 4, 6].into_iter().zip(dpad) {
            assert_eq!(with(self.hat, &|byte| byte & 0xf0 | position), State { buttons, ..State::REST });
        }
        for (index, byte) in self.sticks.into_iter().enumerate() {
            for (end, value) in [(0, -32767), (255, 32767)] {
                let [lx, ly, rx, ry] = std::array::from_fn(|axis| if axis == index { value } else { 0 });
                let (left_stick, right_stick) = (Stick { x: lx, y: ly }, Stick { x: rx, y: ry });
                assert_eq!(with(byte, &|_| end), State { left_stick, right_stick, ..State::REST });
            }
        }
        if let Some([left, right]) = self.triggers {
            assert_eq!(
                with(left, &|_| 255),
                State { buttons: Buttons::LEFT_TRIGGER, left_trigger: 65535, ..State::REST }
            );
            assert_eq!(with(right, &|_| 16), State { right_trigger: 16 * 257, ..State::REST });
        }
    }
}

#[test]
fn every_line_parses_and_each_usable_one_prints_as_itself() {
    let lines = database();
    let usable: Vec<_> = lines.iter().filter(|line| line.unusable.is_none()).collect();
    assert!(lines.len() > 2000 && usable.len() > 500, "{} of {}", usable.len(), lines.len());
    usable.into_iter().for_each(|line| assert_eq!(line.to_string().parse().as_ref(), Ok(line)));
}

#[test]
fn the_luna_gives_sdls_controls() {
    RealPad {
        dump: "luna",
        ids: (0x1949, 0x0419),
        rest: &[1, 0, 0, 0x0f, 128, 128, 128, 128, 0, 0],
        first_button: 8,
        buttons: "SOUTH EAST WEST NORTH LEFT_SHOULDER RIGHT_SHOULDER BACK START GUIDE misc1 LEFT_STICK RIGHT_STICK",
        hat: 3,
        sticks: [4, 5, 6, 7],
        triggers: Some([8, 9]),
    }
    .check();
}

#[test]
fn the_f310_gives_sdls_controls() {
    RealPad {
        dump: "logitech-f310",
        ids: (0x046d, 0xc216),
        rest: &[128, 128, 128, 128, 0x08, 0, 0, 0],
        first_button: 36,
        buttons: "WEST SOUTH EAST NORTH LEFT_SHOULDER RIGHT_SHOULDER LEFT_TRIGGER RIGHT_TRIGGER BACK START \
            LEFT_STICK RIGHT_STICK",
        hat: 4,
        sticks: [0, 1, 2, 3],
        triggers: None,
    }
    .check();
}

/// Its line counts the Z that is declared twice as two axes.
#[test]
fn the_dragonrise_gives_sdls_controls() {
    RealPad {
        dump: "dragonrise",
        ids: (0x0079, 0x0006),
        rest: &[128, 128, 0x85, 128, 128, 0x0f, 0, 0xc0],
        first_button: 44,
        buttons: "NORTH EAST SOUTH WEST LEFT_SHOULDER RIGHT_SHOULDER LEFT_TRIGGER RIGHT_TRIGGER BACK START \
            LEFT_STICK RIGHT_STICK",
        hat: 5,
        sticks: [0, 1, 3, 4],
        triggers: None,
    }
    .check();
}

/// Our table and SDL's lines were written apart, so each is a check on the other.
#[test]
fn sdls_lines_agree_with_our_table() {
    let (lines, mut random) = (database(), fastrand::Rng::with_seed(1));
    // A line names no switch for a trigger that has an axis.
    let switches = Buttons::LEFT_TRIGGER | Buttons::RIGHT_TRIGGER;
    for (name, vendor, product, id) in
        [("stadia", 0x18d1, 0x9400, 3), ("dualshock4", 0x054c, 0x09cc, 1), ("dualsense", 0x054c, 0x0ce6, 1)]
    {
        assert!(lines.iter().any(|line| line.covers(vendor, product)));
        let mut pads =
            [&lines[..], &[]].map(|lines| Decoder::with_mappings(&dump(name), vendor, product, lines).unwrap());
        for _ in 0..200 {
            let report = Vec::from_iter([id].into_iter().chain(std::iter::repeat_with(|| random.u8(..)).take(63)));
            let [by_line, by_table] = pads.each_mut().map(|pad| pad.decode(&report).unwrap());
            let comparable = |state: State| State { buttons: state.buttons - switches, extra_buttons: 0, ..state };
            assert_eq!(comparable(by_line), comparable(by_table), "{name}");
        }
    }
}
