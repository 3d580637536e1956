//! `usbstack gamepad` with SDL's mapping lines, and `--learn`.

use std::process::Command;

use usbstack_emulator::pad::Pad;
use usbstack_native_tests::input::JOYSTICK;
use usbstack_testkit::{Run, Running};

use crate::common::{Folder, usbstack};
use crate::gamepad::{send, with};

const UNKNOWN: &str = "03000000091200000100000000000000";
const STADIA: &str = "03000000d11800000094000000000000";
const LINES: &str = "SDL_GAMECONTROLLERCONFIG";
const FILE: &str = "SDL_GAMECONTROLLERCONFIG_FILE";

/// What the first button of a [`JOYSTICK`] with these ids is, with no `-d`, and all that is said on stderr.
fn first_button(vendor: u16, product: u16, configure: impl FnOnce(&mut Command) -> &mut Command) -> (String, String) {
    let script = |step| (step == 0).then(|| vec![128, 128, 1]);
    let (gamepad, _) = with(Pad::hid(vendor, product, JOYSTICK).playing(std::time::Duration::from_millis(300), script));
    let output = configure(&mut gamepad("--no-wait")).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(3), "{stderr}");
    // The pad unplugs itself, which ends its USB/IP connection.
    let said = stderr.split_inclusive('\n').filter(|line| !line.starts_with("usbstack: lost 1-1"));
    (stdout.lines().nth(1).and_then(|state| state.rsplit(' ').next()).unwrap_or_default().into(), said.collect())
}

#[test]
fn a_line_makes_a_pad_known_and_the_flag_comes_before_the_variables() {
    let folder = Folder::default();
    folder.write("variable.txt", format!("{UNKNOWN},Pad,b:b0,platform:Linux,\n"));
    folder.write("flag.txt", format!("{UNKNOWN},Pad,y:b0,platform:Linux,\n"));
    for (sources, button) in [(1, "east"), (2, "west"), (3, "north")] {
        let read = first_button(0x1209, 1, |command| {
            command.current_dir(folder.path()).env(FILE, "variable.txt");
            command.envs((sources > 1).then(|| (LINES, format!("{UNKNOWN},Pad,x:b0"))));
            command.args((sources > 2).then_some("--mappings=flag.txt"))
        });
        assert_eq!(read, (button.into(), String::new()));
    }
}

#[test]
fn the_users_lines_come_before_our_table_and_that_before_the_built_in_lines() {
    assert_eq!(first_button(0x18d1, 0x9400, |it| it.env(LINES, format!("{STADIA},Pad,start:b0"))).0, "start");
    // The built-in line would draw a warning, since this pad has so few controls.
    assert_eq!(first_button(0x18d1, 0x9400, |it| it), ("south".into(), String::new()));
    let (button, said) = first_button(0x0079, 0x0006, |it| it);
    assert!(button == "north" && said.starts_with("usbstack: warning: 0079:0006 has no input for back:b8, "), "{said}");
}

#[test]
fn a_bad_line_is_named_and_skipped() {
    let lines = format!("# Mine\n{UNKNOWN},Pad,b:b0\n{UNKNOWN},Pad,\x1b[2J:b0\n");
    let said = "usbstack: line 3 of SDL_GAMECONTROLLERCONFIG is skipped: \"\\u{1b}[2j\" is not a control\n";
    assert_eq!(first_button(0x1209, 1, |it| it.env(LINES, lines)), ("east".into(), said.into()));

    let (_, said) = first_button(0x18d1, 0x9400, |it| it.env(LINES, "noise\n".repeat(1000)));
    assert!(said.lines().count() == 21 && said.contains("980 more bad lines"), "{said}");
}

#[test]
fn a_line_that_is_not_used_is_owned_up_to() {
    let (_, said) = first_button(0x1209, 1, |it| it.env(LINES, format!("{UNKNOWN},Pad,b:b0,platform:Windows")));
    assert!(said.contains("line 1 of SDL_GAMECONTROLLERCONFIG is not used for 1209:0001 at 1-1: it is not for Linux"));

    let mut xbox = usbstack(["--emulate", "xinput", "gamepad"]);
    let running = Running::start(xbox.env(LINES, "030000005e0400008e02000000000000,Pad,b:b0"));
    assert_eq!(
        running.complaint(),
        "usbstack: the mapping line for 045e:028e at 1-1 is not used: its driver takes none"
    );
    assert!(running.line().starts_with("connected 045e:028e"));
}

#[test]
fn a_file_that_cannot_be_read_is_an_error_unless_only_the_variable_names_it() {
    let gamepad = |file| usbstack(["--emulate", "gamepad", "gamepad", "--mappings", file]).fails(1);
    assert!(gamepad("missing.txt").starts_with("usbstack: cannot read the mappings in missing.txt"));
    assert!(gamepad("/dev/zero").contains("larger than the limit of 4"));
    let (button, said) = first_button(0x18d1, 0x9400, |it| it.env(FILE, "missing.txt"));
    assert!(button == "south" && said.starts_with("usbstack: SDL_GAMECONTROLLERCONFIG_FILE is not used"), "{said}");
}

#[test]
fn a_stack_that_is_run_takes_lines_as_a_setting() {
    let setting = format!("usbstack:hid-gamepad.mappings={STADIA},Pad,guide:b0");
    let words = ["--emulate", "gamepad-brief", "--set", &setting, "run", "--allow", "all", "gamepad.wac"];
    let running = Running::start(&mut usbstack(words));
    assert!(running.line().starts_with("connected") && running.line().ends_with(" guide"));
}

#[test]
fn learn_prints_a_line_that_the_command_then_takes() {
    let (gamepad, port) = with(Pad::hid(0x1209, 1, JOYSTICK));
    let mut running = Running::start(&mut gamepad("-d 1209:0001 --learn"));
    assert!(running.complaint().starts_with("usbstack: learning Emulated gamepad"));
    for _ in 0..22 {
        let report =
            match std::iter::repeat_with(|| running.complaint()).find(|said| !said.ends_with("skipped")).unwrap() {
                question if question.ends_with("press the north face button") => [128, 128, 1],
                question if question.ends_with("push the left stick down") => [128, 0, 0],
                _ => [128, 128, 2],
            };
        [report, [128, 128, 0]].into_iter().for_each(|report| send(&port, report.into()));
    }
    let line = running.line();
    assert_eq!(line, format!("{UNKNOWN},Emulated gamepad,a:b1,y:b0,lefty:a1~,platform:Linux,"));
    assert_eq!(running.exit_code(), Some(0));
    assert_eq!(first_button(0x1209, 1, |it| it.env(LINES, line)), ("north".into(), String::new()));

    let xbox = usbstack(["--emulate", "xinput", "gamepad", "--learn"]).fails(1);
    assert_eq!(xbox, "usbstack: 045e:028e at 1-1 is not a HID pad, so it takes no mapping line\n");
}
