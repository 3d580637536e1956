//! An image, and `usbstack mount` on it.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use usbstack_testkit::{Run, WITH_SIGHUP, bash, mkfs, under};

use crate::common::usbstack;

/// Long enough for a busy machine to compile the stack.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Format {
    pub size: u64,
    pub mkfs: &'static [&'static str],
    pub fsck: &'static str,
}

pub const EXFAT: Format = Format { size: 64 << 20, mkfs: &["mkfs.exfat"], fsck: "fsck.exfat" };
pub const FAT16: Format = Format { mkfs: &["mkfs.fat", "-F16"], fsck: "fsck.fat", ..EXFAT };
pub const FAT32: Format = Format { mkfs: &["mkfs.fat", "-F32"], ..FAT16 };

/// A folder that holds `stick.img` and the mount point `mnt`.
pub struct Stick {
    folder: TempDir,
    fsck: &'static str,
    zone: &'static str,
}

pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Stick {
    pub fn new(format: &Format) -> Self {
        let stick = Self { folder: TempDir::new().unwrap(), fsck: format.fsck, zone: "EET-2" };
        mkfs(&stick.path("stick.img"), format.size, format.mkfs);
        fs::create_dir(stick.path("mnt")).unwrap();
        stick
    }

    /// The command's time zone, which is otherwise two hours east of UTC.
    pub fn in_zone(self, zone: &'static str) -> Self {
        Self { zone, ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs in the folder.
    pub fn usbstack(&self, arguments: &str) -> Command {
        let mut command = usbstack(["-i", "stick.img"]);
        command.args(arguments.split_whitespace()).current_dir(&self.folder).env("TZ", self.zone);
        command
    }

    /// Runs in the folder, and stops at the first failure.
    pub fn sh(&self, script: &str) -> Command {
        let mut command = bash(script);
        command.current_dir(&self.folder).env("TZ", "UTC");
        command
    }

    /// Returns once it is mounted, or has given up.
    pub fn start(&self, flags: &str) -> Mounted<'_> {
        let log = File::create(self.path("log")).unwrap();
        let child = under(WITH_SIGHUP, &self.usbstack(&format!("mount mnt {flags}"))).stderr(log).spawn().unwrap();
        let mut mounted = Mounted { stick: self, child };
        wait_until("it is mounted", || self.log().contains("Ctrl-C") || mounted.child.try_wait().unwrap().is_some());
        mounted
    }

    pub fn mount(&self, flags: &str) -> Mounted<'_> {
        let mounted = self.start(flags);
        assert!(self.options().is_some(), "{}", self.log());
        mounted
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }

    /// As the kernel lists them, if anything is mounted.
    pub fn options(&self) -> Option<String> {
        let (mounts, folder) = (fs::read_to_string("/proc/self/mounts").unwrap(), self.path("mnt"));
        let mut rows = mounts.lines().map(|line| line.split(' ').collect::<Vec<_>>());
        rows.find(|row| folder == *row[1]).map(|row| row[3].to_owned())
    }

    pub fn is_clean(&self) -> bool {
        self.sh(&format!("{} -n stick.img", self.fsck)).output().unwrap().status.success()
    }

    pub fn fsck(&self) {
        self.sh(&format!("{} -n stick.img", self.fsck)).succeeds();
    }
}

pub struct Mounted<'a> {
    stick: &'a Stick,
    child: Child,
}

impl Mounted<'_> {
    pub fn signal(&self, names: &[&str]) {
        let script: String = names.iter().map(|name| format!("kill -{name} {}\n", self.child.id())).collect();
        self.stick.sh(&script).succeeds();
    }

    /// Presses Ctrl-C, and checks that all is well.
    pub fn end(self) {
        let stick = self.stick;
        self.signal(&["INT"]);
        self.exits(0);
        stick.fsck();
    }

    pub fn exits(self, code: i32) {
        let stick = self.stick;
        assert_eq!(self.wait(), Some(code), "{}", stick.log());
    }

    /// Its exit code. It must leave nothing mounted.
    pub fn wait(mut self) -> Option<i32> {
        wait_until("it exits", || self.child.try_wait().unwrap().is_some());
        assert_eq!(self.stick.options(), None, "{}", self.stick.log());
        self.child.wait().unwrap().code()
    }

    pub fn peak_kibibytes(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse().unwrap()
    }
}

impl Drop for Mounted<'_> {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
        if self.stick.options().is_some() {
            _ = self.stick.sh("fusermount3 -uz mnt").status();
        }
    }
}
