//! A folder to work in, with files and images of them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use usbstack_testkit::{Run, bash, mkfs, noise};

use crate::common::usbstack;

pub const IMAGE_BYTES: u64 = 8 << 20;
/// The size of `tree/large.bin`.
pub const LARGE: u64 = 2_500_000;
const FILES: [(&str, u64); 4] = [("large.bin", LARGE), ("empty", 0), ("sub/Café 写真.txt", 5000), ("sub/z", 1)];

pub struct Folder(TempDir);

impl Default for Folder {
    fn default() -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::create_dir_all(folder.join("tree/sub")).unwrap();
        for (name, size) in FILES {
            folder.write(&format!("tree/{name}"), noise(size, size as usize));
        }
        folder
    }
}

impl Folder {
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.join(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.join(name)).unwrap()
    }

    /// The command, in this folder. `line` is split at spaces.
    pub fn usbstack(&self, line: &str) -> Command {
        let mut command = usbstack(line.split(' '));
        command.current_dir(self.path());
        command
    }

    /// A shell script, in this folder.
    pub fn sh(&self, script: &str) -> Command {
        let mut command = bash(script);
        command.current_dir(self.path());
        command
    }

    /// Makes `exfat.img`, which holds `tree`.
    pub fn with_exfat(self) -> Self {
        mkfs(&self.join("exfat.img"), IMAGE_BYTES, &["mkfs.exfat"]);
        self.usbstack("-i exfat.img cp -r tree ::/").succeeds();
        self
    }

    /// Makes `fat.img`, which holds `tree`.
    pub fn with_fat(self) -> Self {
        mkfs(&self.join("fat.img"), IMAGE_BYTES, &["mkfs.fat"]);
        self.sh("mcopy -s -i fat.img tree ::/").succeeds();
        self
    }

    /// Checks that `sum -r`, after the words in `line`, gives what sha256sum gives for `tree`.
    pub fn assert_reads_tree(&self, line: &str) {
        let digests = |output: String| {
            let mut lines: Vec<_> = output
                .lines()
                .map(|line| (line[..64].to_owned(), line.rsplit('/').next().map(str::to_owned)))
                .collect();
            lines.sort();
            lines
        };
        let expected = digests(self.sh("find tree -type f -exec sha256sum {} +").succeeds());
        assert_eq!(expected.len(), FILES.len());
        assert_eq!(digests(self.usbstack(&format!("{line} sum -r ::/tree")).succeeds()), expected, "{line}");
    }
}
