//! The command that the benchmarks time.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use usbstack_testkit::Run;

static BINARY: LazyLock<PathBuf> = LazyLock::new(build);

/// The first call builds it, so it is never stale.
pub fn path() -> &'static Path {
    &BINARY
}

/// Builds it in the profile of this binary. One that cargo built for a benchmark would have the features of dev-dependencies.
fn build() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    let this = std::env::current_exe().expect("this binary has a path");
    let profile = this.ancestors().nth(2).and_then(Path::file_name).expect("it is in cargo's build folder");
    cargo.args("build --workspace --locked --bin usbstack --profile".split(' ')).arg(profile);
    let messages = cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit()).succeeds();
    let executable = |line: &str| Some(line.parse::<serde_json::Value>().ok()?["executable"].as_str()?.into());
    messages.lines().find_map(executable).expect("cargo names the binary that it built")
}
