//! `usbstack run`, through the real binary.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use usbstack_testkit::{Run, WITH_SIGHUP, tool, under};

use crate::common::usbstack;

fn probe(flags: &[&str], steps: &[&str]) -> Command {
    let mut command = usbstack(flags);
    command.arg(usbstack_test_artifacts::path("probe")).args(steps);
    command
}

struct Spawned {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Spawned {
    fn new(steps: &[&str]) -> Self {
        Self::under(WITH_SIGHUP, steps)
    }

    /// Starts the steps on a loopback device, with stdin left open. Returns when they begin.
    fn under(starter: &[&str], steps: &[&str]) -> Self {
        let flags = ["run", "--emulate", "loopback", "--allow", "all", "--limit-compute", "0"];
        let mut command = under(starter, &probe(&flags, &[&["open", "claim 0"], steps].concat()));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut spawned = Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child };
        assert_eq!([spawned.line(), spawned.line()], ["ok", "ok"]);
        spawned
    }

    fn line(&mut self) -> String {
        self.lines.next().unwrap().unwrap()
    }

    fn signal(&self, name: &str) {
        tool("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]).succeeds();
    }

    fn code(mut self) -> Option<i32> {
        // Waiting would close it.
        let _stdin = self.child.stdin.take();
        self.child.wait().unwrap().code()
    }
}

#[test]
fn nothing_is_granted_by_default() {
    let output = probe(&["run", "--emulate", "loopback"], &["list", "environment", "folders"]).succeeds();
    assert_eq!(output, "\n[]\n[]\n");
}

#[test]
fn flags_before_the_application_are_ours_and_those_after_are_its() {
    let flags = ["run", "--dir", "/::/root", "--dir", ".", "--env", "A=b=c", "--env", "PASSED"];
    let output = probe(&flags, &["folders", "environment", "--allow", "--stats"]).env("PASSED", "on").succeeds();
    assert_eq!(output, "[\"/root\", \".\"]\n[(\"A\", \"b=c\"), (\"PASSED\", \"on\")]\n--allow\n--stats\n");
}

#[test]
fn rules_on_both_sides_of_the_subcommand_all_count() {
    let devices = ["--emulate", "loopback", "--emulate", "source-sink", "--allow", "all"];
    let list = |flags: &[&str]| probe(&[&devices, flags].concat(), &["list"]).succeeds();
    assert_eq!(list(&["run"]).split_whitespace().count(), 2);
    assert_eq!(list(&["--deny", "1-1", "run", "--deny", "1-2"]), "\n");
}

#[test]
fn exit_codes_are_wasmtimes() {
    assert_eq!(probe(&["run"], &["exit 7"]).fails(7), "");
    let trapped = probe(&["run"], &["trap"]).fails(134);
    assert!(trapped.starts_with("usbstack: probe was stopped: wasm trap") && trapped.lines().count() == 1, "{trapped}");
    assert!(usbstack(["run", "--allow", "toaster", "a.wasm"]).fails(2).contains("expected VID:PID"));
    assert!(usbstack(["run", "missing.wasm"]).fails(1).starts_with("usbstack: cannot read missing.wasm"));
}

#[test]
fn a_trap_shows_its_functions_only_on_request() {
    for (value, is_shown) in [("1", true), ("0", false), ("", false)] {
        let trapped = probe(&["run"], &["trap"]).env("USBSTACK_BACKTRACE", value).fails(134);
        assert_eq!(trapped.contains("\nusbstack:   in "), is_shown, "{trapped}");
    }
}

#[test]
fn each_limit_has_a_flag() {
    let usb = ["run", "--emulate", "loopback", "--allow", "all", "--limit-transfer", "1K", "--limit-held", "2K"];
    let steps = ["open", "claim 0", "new bulk 0x81 1025", "hoard bulk 0x81 1024", "hoard bulk 0x81 0"];
    let output = probe(&[&usb[..], &["--limit-handles", "10"]].concat(), &steps).succeeds();
    assert_eq!(output, "ok\nok\nno-mem\n2 kept, then Some(\"no-mem\")\n7 kept, then Some(\"no-mem\")\n");
    assert!(probe(&["run", "--limit-memory", "4M"], &["grow"]).fails(134).contains("more than 4.0 MiB of memory"));
    assert!(probe(&["run", "--limit-compute", "100ms"], &["spin"]).fails(134).contains("computed for 100ms"));
}

#[test]
fn ctrl_c_lets_a_guest_that_waits_for_a_device_clean_up() {
    for signal in ["INT", "TERM", "HUP"] {
        let mut spawned = Spawned::new(&["move bulk 0x81 512", "move bulk 0x02 8", "exit 1"]);
        spawned.signal(signal);
        assert_eq!([spawned.line(), spawned.line()], ["interrupted", "0 bytes"]);
        assert_eq!(spawned.code(), Some(130));
    }
}

#[test]
fn a_signal_that_is_sent_twice_counts_once() {
    let mut spawned = Spawned::new(&["move bulk 0x81 512", "move bulk 0x81 512 1500"]);
    tool("sh").args(["-c", &format!("kill -TERM {0}; kill -HUP {0}", spawned.child.id())]).succeeds();
    assert_eq!([spawned.line(), spawned.line()], ["interrupted", "timeout"]);
    assert_eq!(spawned.code(), Some(0));
}

#[test]
fn nohup_keeps_sighup_away_but_no_other_signal() {
    let mut spawned = Spawned::under(&["nohup"], &["stdin", "move bulk 0x81 512 300", "move bulk 0x81 512"]);
    spawned.signal("HUP");
    spawned.child.stdin.as_ref().unwrap().write_all(b"hi").unwrap();
    assert_eq!([spawned.line(), spawned.line()], ["Ok(\"hi\")", "timeout"]);
    spawned.signal("TERM");
    assert_eq!(spawned.line(), "interrupted");
    assert_eq!(spawned.code(), Some(0));
}

#[test]
fn ctrl_c_ends_stdin() {
    let mut spawned = Spawned::new(&["stdin", "stdin", "cleaned up"]);
    spawned.child.stdin.as_ref().unwrap().write_all(b"hi").unwrap();
    assert_eq!(spawned.line(), "Ok(\"hi\")");
    spawned.signal("INT");
    assert_eq!([spawned.line(), spawned.line()], ["ended", "cleaned up"]);
    assert_eq!(spawned.code(), Some(0));
}

#[test]
fn a_guest_that_ignores_ctrl_c_is_ended_when_idle() {
    // The last blocks the host itself, on a pipe that nobody reads.
    let scripts = [&["spin"][..], &["move bulk 0x81 512", "move bulk 0x81 512"], &["flood"]];
    let all = scripts.map(Spawned::new);
    all.iter().for_each(|spawned| spawned.signal("INT"));
    assert_eq!(all.map(Spawned::code), [Some(130); 3]);
}

#[test]
fn a_second_ctrl_c_ends_a_guest_that_is_not_idle() {
    let mut spawned = Spawned::new(&["move bulk 0x81 512", "move bulk 0x81 512 600000"]);
    spawned.signal("INT");
    assert_eq!(spawned.line(), "interrupted");
    std::thread::sleep(Duration::from_millis(1100));
    spawned.signal("INT");
    assert_eq!(spawned.code(), Some(130));
}
