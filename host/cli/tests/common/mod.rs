//! What the tests of the real binary share.

// Each test binary uses a different part.
#![allow(dead_code, unused_imports)]

mod desk;
mod folder;
pub mod mount;
pub mod sweep;
pub mod windows_names;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use desk::{Desk, IMAGE, statistic, utf16};
pub use folder::{Folder, LARGE};

/// Cargo builds it before the tests, so it is never stale.
pub const BINARY: &str = env!("CARGO_BIN_EXE_usbstack");

/// The folder to put on a script's PATH.
pub fn binary_folder() -> &'static Path {
    Path::new(BINARY).parent().unwrap()
}

/// A path under `target` that lasts from one run to the next.
pub fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// Keeps the command away from the user's own compile cache and installed drivers.
pub fn environment() -> [(&'static str, PathBuf); 2] {
    [("USBSTACK_CACHE", scratch("cache")), ("USBSTACK_DRIVERS", scratch("no-drivers"))]
}

/// The built command, with a compile cache that the tests share, no installed drivers and no mapping lines.
pub fn usbstack(arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
    let mut command = Command::new(BINARY);
    command.args(arguments).envs(environment());
    command.env_remove("SDL_GAMECONTROLLERCONFIG").env_remove("SDL_GAMECONTROLLERCONFIG_FILE");
    command
}

/// The path of `gamepad-monolith`, `xinput-monolith` or `serial-monolith`.
pub fn monolith(stack: &str) -> String {
    usbstack_test_artifacts::path(&format!("{stack}-monolith"))
}

/// The `sh` blocks of a page of Markdown, as one script.
pub fn commands_of(page: &str) -> String {
    page.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect()
}
