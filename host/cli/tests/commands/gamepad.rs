//! `usbstack gamepad`. Pads that a test must handle are served to it over USB/IP on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use rustix::process::Signal;
use usbstack_emulator::{Emulator, Model, Port, Reply, pad::Pad};
use usbstack_native_tests::input::{JOYSTICK, MEDIA_KEYS, boot_device, triggers};
use usbstack_native_tests::usbip::{Log, eventually, serve};
use usbstack_testkit::{Run, Running};

use crate::common::{monolith, usbstack};

const CONNECTED: &str = r#"{"event":"connected","id":"18d1:9400","name":"Emulated gamepad","rumble":true}"#;
const DISCONNECTED: &str = r#"{"event":"disconnected"}"#;

/// Makes `usbstack gamepad FLAGS` commands that see this bus.
fn served(bus: &Emulator) -> impl Fn(&str) -> Command + use<> {
    let server = serve(bus.clone(), Log::default().options(None));
    move |flags| usbstack(format!("--remote {} gamepad {flags}", server.address()).split_whitespace())
}

pub fn with(pad: Pad) -> (impl Fn(&str) -> Command, Port<Pad>) {
    let bus = Emulator::new();
    let port = bus.plug(pad);
    (served(&bus), port)
}

pub fn send(port: &Port<Pad>, report: Vec<u8>) {
    port.with(|pad| pad.push(Reply::Data(report)));
}

#[test]
fn json_has_a_line_for_each_change_and_a_monolith_prints_the_same() {
    let lines = |words: &[&str]| {
        let output =
            usbstack([&["--emulate", "gamepad-brief"], words, &["--json", "--no-wait"]].concat()).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(3), &b""[..]));
        String::from_utf8(output.stdout).unwrap()
    };
    let composed = lines(&["gamepad"]);
    let [CONNECTED, first, _, third, .., DISCONNECTED] = composed.lines().collect::<Vec<_>>()[..] else {
        panic!("{composed}")
    };
    let expected = r#"{"event":"state","buttons":["south"],"left_stick":[0,-32767],"right_stick":[0,16383],"left_trigger":0,"right_trigger":0}"#;
    assert_eq!(first, expected);
    assert!(third.contains(r#"["west","left-trigger","dpad-up","dpad-right"],"left_stick":[32767,0]"#), "{third}");
    assert_eq!(composed.lines().count(), 10);
    assert_eq!(lines(&["run", "--allow", "class=hid", &monolith("gamepad")]), composed);
}

#[test]
fn the_xbox_stack_is_chosen_by_itself_and_a_closed_pipe_ends_it_quietly() {
    for words in [&["gamepad"][..], &["run", "--allow", "045e:028e", &monolith("xinput")]] {
        let mut command = usbstack([&["--emulate", "xinput"], words].concat());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let lines: Vec<_> = BufReader::new(child.stdout.take().unwrap()).lines().take(2).map(Result::unwrap).collect();
        let first_state = "left      0 -32767  right      0  16383  triggers     0     0 south";
        assert_eq!(lines, ["connected 045e:028e Emulated Xbox 360 pad", first_state]);
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
    }
}

#[test]
fn it_waits_for_a_pad_and_then_takes_one_of_the_other_kind() {
    let bus = Emulator::new();
    let (hid, xbox) = (bus.plug(Pad::stadia()), bus.plug(Pad::xbox360()));
    hid.unplug();
    xbox.unplug();
    let gamepad = served(&bus);
    let mut running = Running::start(&mut gamepad("--json"));
    assert_eq!(running.complaint(), "usbstack: waiting for a gamepad");
    hid.replug();
    assert_eq!(running.line(), CONNECTED);
    hid.unplug();
    assert_eq!(running.line(), DISCONNECTED);
    xbox.replug();
    assert!(running.line().contains("045e:028e"));
    xbox.unplug();
    assert_eq!(running.line(), DISCONNECTED);
    hid.replug();
    assert_eq!(running.line(), CONNECTED);
    send(&hid, triggers(1, 2));
    assert!(running.line().ends_with(r#""left_trigger":257,"right_trigger":514}"#));
    running.signal(Signal::INT);
    assert_eq!(running.exit_code(), Some(130));
}

#[test]
fn the_motors_follow_the_triggers_and_stop_on_a_signal() {
    for signal in [Signal::INT, Signal::TERM] {
        let (gamepad, port) = with(Pad::stadia());
        let mut running = Running::start(&mut gamepad("--json --rumble"));
        assert_eq!(running.line(), CONNECTED);
        send(&port, triggers(255, 0x80));
        assert_eq!(eventually(|| port.with(Pad::take_outputs).pop()), [5, 0xff, 0xff, 0x88, 0x88]);
        running.signal(signal);
        assert_eq!(running.exit_code(), Some(130));
        assert_eq!(port.with(Pad::take_outputs), [[5, 0, 0, 0, 0]]);
    }
}

#[test]
fn an_unknown_pad_is_only_listed_until_it_is_named() {
    let bus = Emulator::new();
    bus.plug(boot_device(1));
    let port = bus.plug(Pad::hid(0x1209, 0x0001, JOYSTICK));
    let gamepad = served(&bus);
    let listed = "usbstack: 1209:0001 at 1-2 may be a gamepad; to try it, add -d 1209:0001\n\
        usbstack: found no gamepad; `usbstack list` shows what is plugged in\n";
    assert_eq!(gamepad("--no-wait").fails(3), listed);

    let running = Running::start(&mut gamepad("-d 1209:0001 --rumble"));
    assert_eq!(running.line(), "connected 1209:0001 Emulated gamepad");
    assert_eq!(
        running.complaint(),
        "usbstack: no mapping line covers 1209:0001, so its layout is a guess; `usbstack gamepad --learn` makes one"
    );
    assert_eq!(running.complaint(), "usbstack: 1209:0001 has no motors that the driver knows how to run");
    send(&port, vec![0, 255, 2]);
    assert_eq!(running.line(), "left -32767  32767  right      0      0  triggers     0     0 east");
}

#[test]
fn a_named_device_that_is_no_pad_gets_one_line_that_says_why() {
    for (device, message) in [
        (boot_device(2), "1209:0012 at 1-1 is a keyboard or a mouse, not a gamepad"),
        (Pad::hid(0x1209, 1, MEDIA_KEYS), "1209:0001 is not a gamepad: it is a keyboard's power or media keys"),
        (
            Pad::hid(0x1209, 1, &JOYSTICK[..14]),
            "1209:0001 has a malformed report descriptor at offset 12: it ends inside an item",
        ),
    ] {
        assert_eq!(with(device).0("--bus-id 1-1").fails(1), format!("usbstack: {message}\n"));
    }
    let message = usbstack(["--emulate", "serial", "gamepad", "--bus-id", "1-1"]).fails(1);
    assert!(
        message.ends_with("is not a gamepad: it has no HID interface, and no driver for pads matches it\n"),
        "{message}"
    );
}

#[test]
fn a_bad_dep_is_refused_before_any_pad_arrives() {
    for (dep, cause) in [
        ("usbstack:hid-gamepad=missing.wasm", "cannot read missing.wasm"),
        ("usbstack:hid-gamepad=cache", "usbstack:hid-gamepad does not import `reports`"),
        ("usbstack:xinput=usb-hid", "usbstack:xinput does not export `gamepad`"),
        ("usbstack:misspelt=xinput", "has no usbstack:misspelt to replace"),
    ] {
        let message = usbstack(["--emulate", "serial", "gamepad", "--no-wait", "--dep", dep]).fails(1);
        assert!(message.contains(cause) && message.lines().count() == 1, "{message}");
    }
}

#[test]
fn a_dep_for_one_kind_of_pad_does_not_keep_the_other_kind_from_working() {
    for (pad, dep) in [("gamepad", "usbstack:xinput=xinput"), ("xinput", "usbstack:usb-hid=usb-hid")] {
        let running = Running::start(&mut usbstack(["--emulate", pad, "gamepad", "--dep", dep]));
        assert!(running.line().starts_with("connected "), "{pad}");
    }
}

#[test]
fn a_pads_name_cannot_act_on_the_terminal() {
    let mut descriptors = Pad::hid(0x046d, 0xc216, JOYSTICK).descriptors();
    descriptors.strings[1] = "a\x1b[2J\u{9b}\n".into();
    let pad = || with(Pad::new(descriptors.clone(), JOYSTICK)).0;
    let (text, json, live) = (pad(), pad(), pad());
    assert_eq!(Running::start(&mut text("")).line(), r"connected 046d:c216 a\u{1b}[2J\u{9b}\n");
    assert!(Running::start(&mut json("--json")).line().contains(r#""a\u001b[2J\u009b\n""#));
    assert_eq!(Running::on_terminal(&mut live("")).0.line(), r"046d:c216 a\u{1b}[2J\u{9b}\n");
}

#[test]
fn a_terminal_gets_a_picture_that_is_redrawn_in_place() {
    let (running, _terminal) = Running::on_terminal(&mut usbstack(["--emulate", "gamepad-brief", "gamepad"]));
    let lines = std::iter::repeat_with(|| running.line()).take_while(|line| !line.ends_with("unplugged"));
    let screen = lines.collect::<Vec<_>>().join("\n");
    assert_eq!(screen.matches("\x1b[10A").count(), 9, "one frame at rest, and one for each report");
    assert!(screen.contains("\x1b[7m[S]") && screen.contains("################ 65535"), "{screen}");
}

#[test]
fn only_the_transport_imports_usb() {
    let audit = usbstack(["audit", "--json", "gamepad.wac"]).succeeds();
    let audit: serde_json::Value = serde_json::from_str(&audit).unwrap();
    let parts = audit["parts"].as_array().unwrap().iter();
    let importers: Vec<_> = parts.filter(|part| part["imports"].to_string().contains("wasi:usb")).collect();
    assert_eq!(importers.iter().map(|part| &part["package"]).collect::<Vec<_>>(), ["usbstack:usb-hid"]);
}
