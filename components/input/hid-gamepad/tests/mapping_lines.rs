//! Mapping lines written for these tests: how they are read, and what they make of a pad.

#[allow(dead_code)]
mod common;

use common::hex;
use usbstack_hid_gamepad::Decoder;
use usbstack_input::{Buttons, ErrorKind, State, Stick};
use usbstack_pad_mappings::{Mapping, parse_lines};

const GUID: &str = "03000000091200000100000000000000";
/// A byte each for Rz, Y, X and a hat, and then AC Home, button 17, button 4 and button 1 in the bits of one more.
const PAD: &str = "05 01 09 05 a1 01 09 35 09 31 09 30 15 00 26 ff 00 75 08 95 03 81 02 09 39 25 07 95 01 81 42 \
    0b 23 02 0c 00 05 09 09 11 09 04 09 01 25 01 75 01 95 08 81 02 c0";

fn line(fields: &str) -> Mapping {
    format!("{GUID},Pad,{fields}").parse().unwrap()
}

fn state(fields: &str, report: &str) -> State {
    let mut pad = Decoder::with_mappings(&hex(PAD), 0x1209, 1, &[line(fields)]).unwrap();
    pad.decode(&hex(report)).unwrap_or(State::REST)
}

#[test]
fn inputs_are_numbered_by_linuxs_codes_and_not_by_their_place_in_the_report() {
    let pressed = |bits| state("a:b0,b:b1,x:b2,guide:b3", &format!("80 80 80 08 {bits}")).buttons;
    assert_eq!(["08", "04", "02", "01"].map(pressed), [Buttons::SOUTH, Buttons::EAST, Buttons::WEST, Buttons::GUIDE]);
    let moved = state("leftx:a0,lefty:a1,rightx:a2", "00 80 ff 08 00");
    assert_eq!((moved.left_stick, moved.right_stick.x), (Stick { x: 32767, y: 0 }, -32767));
}

#[test]
fn an_axis_can_be_turned_halved_or_made_into_buttons() {
    let x = |fields, x: &str| state(fields, &format!("80 80 {x} 08 00"));
    assert_eq!(["00", "80", "ff"].map(|at| x("leftx:a0~", at).left_stick.x), [32767, 0, -32767]);
    assert_eq!(["00", "ff"].map(|at| x("lefttrigger:a0~", at).left_trigger), [65535, 0]);
    let triggers = ["00", "80", "ff"].map(|at| x("lefttrigger:-a0,righttrigger:+a0", at));
    assert_eq!(triggers.map(|it| [it.left_trigger, it.right_trigger]), [[65535, 0], [0, 0], [0, 65535]]);
    let dpad = ["00", "50", "b0", "ff"].map(|at| x("dpleft:-a0,dpright:+a0", at).buttons);
    assert_eq!(dpad, [Buttons::DPAD_LEFT, Buttons::empty(), Buttons::empty(), Buttons::DPAD_RIGHT]);
    assert_eq!(["00", "ff"].map(|at| x("-righty:+a0", at).right_stick.y), [0, -32767]);
}

#[test]
fn buttons_and_a_hat_can_be_a_stick_and_a_hat_can_be_turned() {
    let fields = "-leftx:h0.8,+leftx:h0.2,-lefty:b0,+lefty:b1";
    assert_eq!(state(fields, "80 80 80 07 04").left_stick, Stick { x: -32767, y: 32767 });
    assert_eq!(state(fields, "80 80 80 02 08").left_stick, Stick { x: 32767, y: -32767 });
    let turned = state("dpup:h0.2,dpright:h0.4,dpdown:h0.8,dpleft:h0.1", "80 80 80 03 00");
    assert_eq!(turned.buttons, Buttons::DPAD_UP | Buttons::DPAD_RIGHT);
}

#[test]
fn extra_buttons_count_from_the_touchpad_through_misc_to_the_paddles() {
    let extra = |bits| state("paddle2:b0,misc1:b1,touchpad:b2", &format!("80 80 80 08 {bits}")).extra_buttons;
    assert_eq!(["02", "04", "08"].map(extra), [0b001, 0b010, 0b100]);
}

#[test]
fn of_several_lines_the_last_that_fits_best_is_used() {
    let versioned = |version, fields| format!("{}{version}0000,Pad,{fields}", &GUID[..24]).parse().unwrap();
    let first_button = |lines: &[Mapping]| {
        Decoder::with_mappings(&hex(PAD), 0x1209, 1, lines)
            .map(|mut pad| pad.decode(&hex("80 80 80 08 08")).unwrap().buttons)
    };
    assert_eq!(first_button(&[versioned("1001", "a:b0"), versioned("1101", "b:b0")]), Ok(Buttons::EAST));
    assert_eq!(first_button(&[versioned("1001", "a:b0"), versioned("1101", "b:b0,x:b9")]), Ok(Buttons::SOUTH));
    assert_eq!(first_button(&[line("a:b0"), line("b:b0,x:b9")]), Ok(Buttons::EAST), "the same GUID replaces");
    assert_eq!(first_button(&[line("a:b9")]).unwrap_err().kind, ErrorKind::InvalidArgument);
}

#[test]
fn lines_for_another_order_of_controls_cover_nothing() {
    for text in [
        format!("{GUID},Pad,a:b0,platform:Windows,"),
        format!("{GUID},Pad,a:b0,hint:SDL_SOMETHING:=0,"),
        "05000000091200000100000000000000,Bluetooth,a:b0".into(),
        "03000000091200000100000011810000,A kernel driver's own order,a:b0".into(),
        "03000000091200000100000000006800,HIDAPI,a:b0".into(),
        "xinput,Any,a:b0".into(),
    ] {
        assert!(!text.parse::<Mapping>().unwrap().covers(0x1209, 1), "{text}");
    }
    assert!(line(" A : B0 ,guide:,crc:1234,platform:Linux").covers(0x1209, 1));
}

#[test]
fn a_line_that_goes_by_labels_is_turned_into_places() {
    assert_eq!(line("a:b0,y:b1,hint:SDL_GAMECONTROLLER_USE_BUTTON_LABELS:=1"), line("b:b0,x:b1"));
    assert_eq!(line("a:b0,y:b1,hint:!SDL_GAMECONTROLLER_USE_BUTTON_LABELS:=1"), line("a:b0,y:b1"));
}

#[test]
fn a_bad_line_is_numbered_and_explained() {
    let with = |fields: &str| format!("{GUID},Pad,{fields}");
    for (text, fault) in [
        ("+3000000091200000100000000000000,Pad,a:b0".into(), "is not a GUID of 32 hex digits"),
        ("é".repeat(16), "is not a GUID of 32 hex digits"),
        (with(""), "it maps no control"),
        (with("a"), "\"a\" is not a field, such as a:b0"),
        ("03000000091200000100000000000000,a:b0,b:b1".into(), "\"a:b0\" stands where the pad's name must"),
        (with("jump:b0"), "\"jump\" is not a control"),
        (with("+a:b0"), "\"+a\" is not a control"),
        (with(&"a:b0,".repeat(1000)), "it is longer than 4096 bytes"),
    ]
    .into_iter()
    .chain(["b", "b65536", "-b0", "h0", "h0.16", "é0"].map(|it| (with(&format!("a:{it}")), "is not an input")))
    {
        let lines: Vec<_> = parse_lines(&format!("\u{feff}# A comment\r\n\r\n{text}\r\n")).collect();
        assert!(matches!(&lines[..], [(3, Err(error))] if error.to_string().contains(fault)), "{text}: {lines:?}");
    }
}

#[test]
fn mutated_lines_never_panic() {
    let seed = format!("{GUID},Pad,a:b0,-leftx:h0.8,lefty:a1~,lefttrigger:+a2,misc1:-a0~,hint:!X:=0,platform:Linux,");
    let (mut random, mut used) = (fastrand::Rng::with_seed(5), 0);
    for _ in 0..20_000 {
        let mut text: Vec<char> = seed.chars().collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..text.len());
            text[at] = random.choice(Vec::from_iter("0129abh+-~.:, é".chars())).unwrap();
        }
        let Ok(mapping) = String::from_iter(text).parse::<Mapping>() else { continue };
        let Ok(mut pad) = Decoder::with_mappings(&hex(PAD), 0x1209, 1, std::slice::from_ref(&mapping)) else {
            continue;
        };
        pad.decode(&[(); 5].map(|()| random.u8(..)));
        used += usize::from(mapping.covers(0x1209, 1));
    }
    assert!(used > 500, "only {used} mutants reached a pad");
}
