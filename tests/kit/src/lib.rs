//! What the test suites share: outside tools, running processes, and a disk for native tests.

mod disk;
#[cfg(unix)]
mod process;

use std::fs::File;
use std::path::Path;
use std::process::Command;

pub use disk::{Call, NeverHeld, TestDisk};
#[cfg(unix)]
pub use process::{Running, Terminal};

/// A program that we did not write. Formatters live in sbin, which a user's PATH may lack.
pub fn tool(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env("PATH", format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap())).env("LC_ALL", "C.UTF-8");
    command
}

/// `set -e` ignores the status of `! COMMAND`, so a script could not fail that way.
const REFUSED: &str = r#"refused() { local status=0; "$@" || status=$?; ((status == 1)); }"#;

/// A script that stops at its first failure. In it, `refused COMMAND` fails unless the command exits with 1.
pub fn bash(script: &str) -> Command {
    let mut command = tool("bash");
    command.args(["-euo", "pipefail", "-c", &format!("{REFUSED}; {script}")]);
    command
}

/// `command`, started by a program such as `nohup`.
pub fn under(starter: &[&str], command: &Command) -> Command {
    let mut outer = tool(starter[0]);
    outer.args(&starter[1..]).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => outer.env(name, value),
            None => outer.env_remove(name),
        };
    }
    outer.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
    outer
}

/// For [`under`]: SIGHUP reaches the command even if the tests themselves run under `nohup`.
pub const WITH_SIGHUP: &[&str] = &["env", "--default-signal=HUP"];

pub trait Run {
    /// Its stdout. Panics, with all that it printed, unless it exits with 0.
    fn succeeds(&mut self) -> String;
    /// Its stderr. Panics unless it exits with `code`.
    fn fails(&mut self, code: i32) -> String;
}

fn finish(command: &mut Command, code: i32) -> (String, String) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert_eq!(output.status.code(), Some(code), "{command:?}\n{stdout}\n{stderr}");
    (stdout, stderr)
}

impl Run for Command {
    fn succeeds(&mut self) -> String {
        finish(self, 0).0
    }

    fn fails(&mut self, code: i32) -> String {
        finish(self, code).1
    }
}

/// Makes a sparse image and runs a formatter on it: `mkfs(path, size, &["mkfs.exfat", "-c", "4K"])`.
pub fn mkfs(image: &Path, size: u64, formatter: &[&str]) {
    File::create(image).unwrap().set_len(size).unwrap();
    tool(formatter[0]).args(&formatter[1..]).arg(image).succeeds();
}

/// The same bytes for the same seed.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
