//! Descriptors written for these tests, and the states that their reports give.

mod common;

use common::{hex, raw};
use usbstack_hid_gamepad::Decoder;
use usbstack_hid_gamepad::descriptor::{Descriptor, Logical};
use usbstack_input::{Buttons, ErrorKind, State, Stick};

const X: u32 = 0x01_0030;

/// A Game Pad application around `items`, on the Generic Desktop page.
fn descriptor(items: &str) -> Vec<u8> {
    hex(&format!("05 01 09 05 a1 01 {items} c0"))
}

fn pad(items: &str) -> Decoder {
    Decoder::new(&descriptor(items), 0x1209, 0x0001).unwrap()
}

/// The state after one report.
fn state(items: &str, report: &str) -> State {
    pad(items).decode(&hex(report)).unwrap_or(State::REST)
}

fn logical(items: &str) -> (i64, i64) {
    let Logical { minimum, maximum } = Descriptor::parse(&descriptor(items)).unwrap().fields[0].logical;
    (minimum, maximum)
}

fn axes(usages: &str) -> String {
    let declared: String = usages.split(' ').map(|usage| format!("09 {usage} ")).collect();
    format!("{declared} 15 00 26 ff 00 75 08 95 {:02x} 81 02", usages.split(' ').count())
}

const HAT_FROM_ONE: &str = "09 39 15 01 25 08 75 08 95 01";

// Case 1.
#[test]
fn a_hat_counts_from_its_logical_minimum() {
    let dpad = |report| state(&format!("{HAT_FROM_ONE} 81 42"), report).buttons;
    assert_eq!(dpad("00"), Buttons::empty());
    assert_eq!(dpad("01"), Buttons::DPAD_UP);
    assert_eq!(dpad("03"), Buttons::DPAD_RIGHT);
    assert_eq!(dpad("04"), Buttons::DPAD_RIGHT | Buttons::DPAD_DOWN);
    assert_eq!(dpad("08"), Buttons::DPAD_UP | Buttons::DPAD_LEFT);
}

// Case 2.
#[test]
fn a_hat_beyond_its_range_is_centred_with_or_without_null_state() {
    for input in ["81 42", "81 02"] {
        let mut pad = pad(&format!("{HAT_FROM_ONE} {input}"));
        assert_eq!(pad.decode(&[3]).unwrap().buttons, Buttons::DPAD_RIGHT);
        assert_eq!(pad.decode(&[9]), Some(State::REST));
    }
}

#[test]
fn a_hat_with_four_positions_turns_by_quarters() {
    assert_eq!(state("09 39 15 00 25 03 75 08 95 01 81 42", "03").buttons, Buttons::DPAD_LEFT);
}

#[test]
fn the_first_of_two_hats_is_the_dpad() {
    assert_eq!(state("09 39 09 39 15 00 25 07 75 04 95 02 81 42", "40").buttons, Buttons::DPAD_UP);
}

// Case 3.
#[test]
fn of_an_axis_declared_twice_the_later_counts() {
    let mut pad = pad(&axes("30 31 32 32 35"));
    assert_eq!(pad.decode(&hex("80 80 10 ff 80")).unwrap().right_stick, Stick { x: 32767, y: 0 });
    assert_eq!(pad.decode(&hex("80 80 20 ff 80")), None);
}

// Case 4.
#[test]
fn a_maximum_with_its_top_bit_set_is_unsigned() {
    let byte = "09 30 15 00 25 ff 75 08 95 01 81 02";
    assert_eq!(logical(byte), (0, 255));
    assert_eq!(logical("09 30 15 00 26 ff ff 75 10 95 01 81 02"), (0, 65535));
    assert_eq!(raw(&descriptor(byte), X, &[0xff]), [255]);
    assert_eq!(state(byte, "ff").left_stick.x, 32767);
}

// Case 5.
#[test]
fn a_negative_minimum_makes_values_signed() {
    let byte = "09 30 15 81 25 7f 75 08 95 01 81 02";
    assert_eq!(logical(byte), (-127, 127));
    assert_eq!([0x81, 0x00, 0xff, 0x7f].map(|field| raw(&descriptor(byte), X, &[field])[0]), [-127, 0, -1, 127]);
    assert_eq!(["81", "00", "7f"].map(|field| state(byte, field).left_stick.x), [-32767, 0, 32767]);
    assert_eq!(raw(&descriptor("09 30 16 00 80 26 ff 7f 75 10 95 01 81 02"), X, &[0x00, 0x80]), [-32768]);
}

// Case 6.
#[test]
fn axes_and_buttons_do_not_make_a_pad() {
    for (application, name) in [("80", "power or media keys"), ("02", "a mouse"), ("06", "a keyboard")] {
        let items = format!("05 01 09 {application} a1 01 {} 05 09 19 01 29 08 75 01 95 08 81 02 c0", axes("30 31"));
        let error = Decoder::new(&hex(&items), 0x1209, 0x0002).err().unwrap();
        assert_eq!(error.kind, ErrorKind::Unrecognized);
        assert!(error.message.starts_with("1209:0002 is not a gamepad") && error.message.ends_with(name), "{error}");
    }
}

#[test]
fn only_the_first_pad_application_is_read() {
    let application = |usage, id| format!("05 01 09 {usage} a1 01 85 {id} {} c0 ", axes("30 31"));
    let all = [application("02", "01"), application("04", "02"), application("04", "03")].concat();
    let mut pad = Decoder::new(&hex(&all), 0, 0).unwrap();
    assert_eq!([1, 3, 2].map(|id| pad.decode(&[id, 0, 0]).is_some()), [false, false, true]);
}

#[test]
fn fields_need_not_start_or_end_on_a_byte() {
    let items = "75 03 95 01 81 03 09 30 09 31 16 00 f8 26 ff 07 75 0c 95 02 81 02 09 32 17 00 00 00 80 27 ff ff ff 7f 75 20 95 01 81 02";
    let report = (0x8000_0001_u64 << 27 | 0x7ff << 15 | 0x801 << 3 | 7).to_le_bytes();
    assert_eq!([X, X + 1, X + 2].map(|axis| raw(&descriptor(items), axis, &report)[0]), [-2047, 2047, -0x7fff_ffff]);
}

#[test]
fn an_array_presses_the_buttons_that_it_names() {
    let mut pad = pad("05 09 19 01 29 10 15 01 25 10 75 08 95 02 81 00");
    let first = pad.decode(&[2, 15]).unwrap();
    assert_eq!((first.buttons, first.extra_buttons), (Buttons::EAST, 0b10));
    assert_eq!(pad.decode(&[15, 2]), None);
    assert_eq!(pad.decode(&[0, 17]), Some(State::REST));
}

#[test]
fn pop_brings_back_the_page_range_and_size() {
    let items = "15 81 25 7f 75 08 95 01 a4 05 09 09 01 15 00 25 01 75 10 81 02 b4 09 30 81 02";
    let state = state(items, "01 00 81");
    assert_eq!((state.buttons, state.left_stick.x), (Buttons::SOUTH, -32767));
}

#[test]
fn usages_get_their_page_in_each_way_that_devices_use() {
    let bits = "15 00 25 01 75 04 95 02 81 02";
    for usages in ["0b 01 00 09 00 09 90", "05 09 09 01 05 01 09 90", "a9 01 0b 01 00 09 00 09 3d a9 00 09 90"] {
        assert_eq!(state(&format!("{usages} {bits}"), "11").buttons, Buttons::SOUTH | Buttons::DPAD_UP, "{usages}");
    }
    assert_eq!(state(&format!("19 01 29 02 05 09 {bits}"), "11").buttons, Buttons::SOUTH | Buttons::EAST);
}

#[test]
fn each_report_updates_only_its_own_controls() {
    let mut pad = pad(&format!("85 01 {} 85 02 05 09 09 01 25 01 95 01 81 02", axes("30 31")));
    pad.decode(&[1, 0, 255]).unwrap();
    let state = pad.decode(&[2, 1]).unwrap();
    assert_eq!((state.left_stick, state.buttons), (Stick { x: -32767, y: 32767 }, Buttons::SOUTH));
}

#[test]
fn a_state_does_not_depend_on_the_reports_before() {
    let controls =
        format!("{} {HAT_FROM_ONE} 81 42 05 09 19 01 29 10 15 00 25 01 75 01 95 10 81 02", axes("30 31 32 35"));
    let items = format!("85 01 {controls} 85 02 05 01 {controls}");
    let (mut random, mut running, mut now) = (fastrand::Rng::with_seed(1), pad(&items), State::REST);
    let mut reports = [[1, 0, 0, 0, 0, 0, 0, 0], [2, 0, 0, 0, 0, 0, 0, 0]];
    for _ in 0..2000 {
        let report = &mut reports[usize::from(random.u8(..4) == 0)];
        report[random.usize(1..8)] ^= 1 << random.u8(..8);
        now = running.decode(report).unwrap_or(now);
        assert_eq!(now, pad(&items).decode(report).unwrap_or(State::REST), "{report:?}");
    }
}

#[test]
fn short_and_unknown_reports_are_skipped_and_trailing_bytes_ignored() {
    let mut pad = pad(&format!("85 01 {}", axes("30 31")));
    for skipped in ["", "01", "01 00", "02 00 00", "00 00 00"] {
        assert_eq!(pad.decode(&hex(skipped)), None, "{skipped}");
    }
    assert_eq!(pad.decode(&hex("01 00 80 ee ee")).unwrap().left_stick, Stick { x: -32767, y: 0 });
}

#[test]
fn the_right_stick_is_the_pair_of_axes_that_is_complete_first() {
    for (usages, report) in
        [("32 35 33 34", "00 ff 33 ff"), ("33 34 32 35", "00 ff 33 ff"), ("32 33 34 35", "33 00 ff ff")]
    {
        let state = state(&axes(usages), report);
        assert_eq!(state.right_stick, Stick { x: -32767, y: 32767 }, "{usages}");
        assert_eq!((state.left_trigger, state.right_trigger), (0x3333, 0xffff), "{usages}");
    }
    assert_eq!(state(&axes("32 33 34"), "80 80 80"), State::REST, "a lone Z is no trigger");
}

#[test]
fn a_game_pad_that_skips_buttons_3_and_6_has_linuxs_numbering() {
    let items = "05 09 19 01 29 02 19 04 29 05 19 07 29 10 15 00 25 01 75 01 95 0e 81 02";
    let pressed = |application: &str, bit: u8| {
        let mut pad = Decoder::new(&hex(&format!("05 01 09 {application} a1 01 {items} c0")), 0, 0).unwrap();
        pad.decode(&(1u16 << bit).to_le_bytes()).unwrap()
    };
    let expected = "SOUTH EAST WEST NORTH LEFT_SHOULDER RIGHT_SHOULDER LEFT_TRIGGER RIGHT_TRIGGER BACK START GUIDE \
        LEFT_STICK RIGHT_STICK";
    for (bit, name) in (0..).zip(expected.split(' ')) {
        assert_eq!(Some(pressed("05", bit).buttons), Buttons::from_name(name));
    }
    assert_eq!(pressed("05", 13).extra_buttons, 1);
    assert_eq!(pressed("04", 2).buttons, Buttons::NORTH, "a Joystick's buttons have other names");
}

#[test]
fn of_two_usages_for_one_control_neither_hides_the_other() {
    let (button_13, home) = ("05 09 09 0d 15 00 25 01 75 08 95 01 81 02", "05 0c 0a 23 02 81 02");
    let together = format!("{button_13} {home}");
    assert_eq!(["01 00", "00 01", "01 01"].map(|report| state(&together, report).buttons), [Buttons::GUIDE; 3]);

    let mut apart = pad(&format!("85 01 {button_13} 85 02 {home}"));
    assert_eq!(apart.decode(&[2, 1]).unwrap().buttons, Buttons::GUIDE);
    assert_eq!([[1, 0], [1, 1], [2, 0]].map(|report| apart.decode(&report)), [None; 3]);
    assert_eq!(apart.decode(&[1, 0]), Some(State::REST));

    let hat_and_down = format!("{HAT_FROM_ONE} 81 42 09 91 15 00 25 01 81 02");
    assert_eq!(["05 00", "00 01"].map(|report| state(&hat_and_down, report).buttons), [Buttons::DPAD_DOWN; 2]);
}

#[test]
fn a_trigger_is_both_a_button_and_an_axis_whichever_the_pad_has() {
    let analogue = state(&format!("05 02 {}", axes("c5 c4")), "10 40");
    assert_eq!((analogue.buttons, analogue.left_trigger), (Buttons::RIGHT_TRIGGER, 0x1010));
    let switch = state("05 09 19 01 29 08 15 00 25 01 75 01 95 08 81 02", "40");
    assert_eq!((switch.buttons, switch.left_trigger, switch.right_trigger), (Buttons::LEFT_TRIGGER, 65535, 0));
}

#[test]
fn an_axis_out_of_range_is_clamped_unless_it_has_a_null_state() {
    let axis = |input| state(&format!("09 30 15 01 26 ff 00 75 08 95 01 81 {input}"), "00").left_stick.x;
    assert_eq!((axis("02"), axis("42")), (-32767, 0));
}

#[test]
fn long_items_and_zero_padding_are_passed_over() {
    let bytes = [descriptor(&format!("fe 02 10 c0 c0 {}", axes("30"))), vec![0; 7]].concat();
    assert_eq!(raw(&bytes, X, &[9]), [9]);
}

#[test]
fn a_malformed_descriptor_is_refused_with_its_offset() {
    for (bytes, offset, reason) in [
        ("05 01 26 ff", 2, "it ends inside an item"),
        ("05 01 fe 05 00 00", 2, "it ends inside an item"),
        ("a1 01 c0 c0", 3, "an End Collection has no Collection"),
        ("09 05 a1 01", 4, "a Collection has no End Collection"),
        ("a4 b4 b4", 2, "a Pop has no Push"),
        (&"a4 ".repeat(40), 32, "more than 32 Push items are open"),
        ("05 01 85 00", 2, "a report id is not from 1 to 255"),
        ("07 00 00 01 00", 0, "a usage page is above 0xffff"),
        ("19 05 29 04", 2, "a Usage Minimum is above its Usage Maximum"),
        ("a9 01 09 01 81 02", 4, "a Delimiter has no partner"),
        ("75 08 97 ff ff ff 7f 81 02", 7, "a report is longer than 16 KiB"),
        ("75 08 96 00 40 81 02 81 02", 7, "a report is longer than 16 KiB"),
    ] {
        let error = Decoder::new(&hex(bytes), 0x1209, 0x0003).err().unwrap();
        let message = format!("1209:0003 has a malformed report descriptor at offset {offset}: {reason}");
        assert_eq!(error, ErrorKind::Malformed.because(message));
    }
}

#[test]
fn the_widest_ranges_and_counts_are_not_expanded() {
    let ranges = "19 00 2a ff ff ".repeat(13_000);
    let mut pad = pad(&format!("05 09 {ranges} 15 00 26 ff 00 75 08 96 00 40 81 00"));
    assert_eq!(pad.longest_report(), 16 << 10);
    assert_eq!(pad.decode(&[0; 16 << 10]), None);
}

#[test]
fn mutated_descriptors_and_reports_never_panic() {
    let seeds = [
        format!("85 01 {} {HAT_FROM_ONE} 81 42 05 09 19 01 29 10 75 01 95 10 81 02", axes("30 31 32 35 33 34")),
        "a4 05 09 a9 01 19 01 29 30 a9 00 15 01 25 30 75 06 95 04 81 00 b4 0b c5 00 02 00 09 30 09 39 \
         17 00 00 00 80 27 ff ff ff 7f 75 20 95 03 81 42"
            .to_owned(),
    ];
    let mut random = fastrand::Rng::with_seed(4);
    let mut pads = 0;
    for round in 0..20_000 {
        let mut bytes = descriptor(&seeds[round % seeds.len()]);
        for _ in 0..random.usize(1..5) {
            let at = random.usize(..bytes.len());
            match random.u8(..5) {
                0 => _ = bytes.remove(at),
                1 => bytes.insert(at, random.u8(..)),
                2 => bytes[at] = random.choice([0, 1, 0x20, 0x7f, 0x80, 0xff]).unwrap(),
                3 => bytes[at] = bytes[random.usize(..bytes.len())],
                _ => bytes[at] ^= 1 << random.u8(..8),
            }
        }
        pads += usize::from(Decoder::new(&bytes, 0, 0).is_ok());
        let mut input = [&(bytes.len() as u16).to_le_bytes()[..], &bytes].concat();
        for _ in 0..4 {
            let length = random.u8(1..40);
            input.extend([length, random.u8(..3)]);
            input.extend((1..length).map(|_| if random.bool() { random.u8(..) } else { 0xff }));
        }
        usbstack_hid_gamepad::fuzz(&input);
    }
    assert!(pads > 5000, "only {pads} mutants got as far as their reports");
}
