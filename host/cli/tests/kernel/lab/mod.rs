//! A real Linux USB stack in QEMU.
//!
//! ```ignore
//! static GUEST: OneBoot = OneBoot::new(|| {
//!     let lab = Lab::new("example");
//!     mkfs(&lab.path("a.img"), 64 << 20, &["mkfs.exfat"]);
//!     lab.usbstack(["-i", "a.img", "ls"]).succeeds();
//!     lab.boot(["--stick", "a.img"])
//! });
//!
//! assert_eq!(GUEST.lock().sh("usbstack ls").succeeds(), "");
//! ```

mod guest;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use guest::{Guest, OneBoot, Script};

use crate::common::{binary_folder, environment, scratch, usbstack};

/// A working folder that this machine and the guest both write. It stays in `target` until the next run.
pub struct Lab {
    folder: PathBuf,
}

impl Lab {
    /// `name` sets it apart from the other suites' folders.
    pub fn new(name: &str) -> Self {
        let folder = scratch("lab").join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        fs::create_dir_all(&folder).unwrap();
        Self { folder }
    }

    /// The same on both sides.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.join(name)
    }

    /// The built command on this machine, in the working folder. What it compiles, the guest finds in its cache:
    /// run each stack here first, since the guest takes minutes to compile one.
    pub fn usbstack(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = usbstack(arguments);
        self.configure(&mut command);
        command
    }

    /// Starts the guest with the devices in `options`, which `lab/usb-lab --help` lists.
    pub fn boot(self, options: impl IntoIterator<Item: AsRef<OsStr>>) -> Guest {
        let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernel/lab");
        let path = format!("{}:{}", binary_folder().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(scripts.join("usb-lab"));
        self.configure(&mut command);
        command.env("PATH", path).env("LANG", "C.UTF-8").args(["--timeout", "1800", "--log", "kernel.log"]);
        command.args(options).arg("--").arg(scripts.join("serve"));
        Guest::start(self, command)
    }

    fn configure(&self, command: &mut Command) {
        // The guest's processor lacks features of this one, and the cache must suit both.
        command.envs(environment()).env("USBSTACK_BASELINE_CPU", "1").env("USBSTACK_CACHE", self.path(".cache"));
        command.current_dir(&self.folder);
    }
}
