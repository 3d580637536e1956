//! A running guest, which takes one shell script at a time.

use std::cell::{Cell, RefCell};
use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::ops::Deref;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};

use usbstack_testkit::Run;

use super::Lab;

/// It powers off when this is dropped, or when the process ends.
pub struct Guest {
    lab: Lab,
    qemu: Child,
    answers: RefCell<Lines<BufReader<ChildStdout>>>,
    scripts_run: Cell<u32>,
}

/// Runs through [`Run`].
#[must_use]
pub struct Script<'a> {
    guest: &'a Guest,
    text: String,
}

impl Guest {
    pub(crate) fn start(lab: Lab, mut command: Command) -> Self {
        let mut qemu = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = RefCell::new(BufReader::new(qemu.stdout.take().unwrap()).lines());
        let guest = Self { lab, qemu, answers, scripts_run: Cell::new(0) };
        assert_eq!(guest.answer(), "ready");
        guest
    }

    /// A script for `bash -e -o pipefail`, as root in the working folder, with `usbstack` on its PATH.
    /// What it starts in the background lives on. `until_true COMMAND...` retries for up to a minute.
    pub fn sh(&self, script: impl Into<String>) -> Script<'_> {
        Script { guest: self, text: script.into() }
    }

    fn answer(&self) -> String {
        let line = self.answers.borrow_mut().next();
        line.unwrap_or_else(|| panic!("the guest stopped; see {}", self.path("kernel.log").display())).unwrap()
    }
}

impl Deref for Guest {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.lab
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        // This closes its stdin first, which ends the guest's loop.
        _ = self.qemu.wait();
    }
}

const PRELUDE: &str = r#"until_true() {
    local end=$((SECONDS + 60))
    until "$@"; do ((SECONDS < end)) || { echo "gave up on: $*" >&2; return 1; }; sleep 0.1; done
}"#;

impl Script<'_> {
    fn finish(&self, code: i32) -> [String; 2] {
        let guest = self.guest;
        let job = format!(".script-{}", guest.scripts_run.replace(guest.scripts_run.get() + 1));
        fs::write(guest.path(&job), format!("{PRELUDE}\n{}\n", self.text)).unwrap();
        writeln!(guest.qemu.stdin.as_ref().unwrap(), "{job}").unwrap();
        let status = guest.answer();
        let read = |stream| fs::read(guest.path(format!("{job}.{stream}"))).unwrap();
        let [stdout, stderr] = ["out", "err"].map(|stream| String::from_utf8_lossy(&read(stream)).into_owned());
        assert_eq!(status, code.to_string(), "in the guest: {}\n{stdout}\n{stderr}", self.text);
        assert!(!stderr.contains("each start will be slow"), "the guest has no compile cache: {stderr}");
        [stdout, stderr]
    }
}

impl Run for Script<'_> {
    fn succeeds(&mut self) -> String {
        let [stdout, _] = self.finish(0);
        stdout
    }

    fn fails(&mut self, code: i32) -> String {
        let [_, stderr] = self.finish(code);
        stderr
    }
}

/// A `static` guest that the tests of one file take turns on, since a boot takes ten seconds or more.
pub struct OneBoot {
    boot: fn() -> Guest,
    tried: Once,
    guest: OnceLock<Mutex<Guest>>,
}

impl OneBoot {
    pub const fn new(boot: fn() -> Guest) -> Self {
        Self { boot, tried: Once::new(), guest: OnceLock::new() }
    }

    /// A boot that failed is not tried again. A test that failed does not fail the others.
    pub fn lock(&self) -> MutexGuard<'_, Guest> {
        self.tried.call_once(|| _ = self.guest.set(Mutex::new((self.boot)())));
        self.guest.wait().lock().unwrap_or_else(PoisonError::into_inner)
    }
}
