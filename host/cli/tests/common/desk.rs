//! A scratch folder with a stick's image in it, for tests that use the command as a person would.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use usbstack_native_tests::volumes::set_checksum;
use usbstack_testkit::{Run, bash, mkfs};

use crate::common::usbstack;

pub const IMAGE: &str = "stick.img";
/// The images of these tests keep their folders this near the start.
const SEARCHED_BYTES: usize = 8 << 20;
const ENTRY: usize = 32;

pub struct Desk(TempDir);

impl Desk {
    pub fn new(size: u64, formatter: &[&str]) -> Self {
        let desk = Self(TempDir::new().unwrap());
        mkfs(&desk.path(IMAGE), size, formatter);
        desk
    }

    pub fn exfat() -> Self {
        Self::new(32 << 20, &["mkfs.exfat"])
    }

    /// With these files on the stick, and the same in the folder `tree`.
    pub fn holding(files: &[(&str, &[u8])]) -> Self {
        let desk = Self::exfat();
        files.iter().for_each(|(name, bytes)| desk.write(&format!("tree/{name}"), bytes));
        desk.stick(&["cp", "-r", "tree/.", "::/"]).succeeds();
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The command, in this folder.
    pub fn usbstack(&self, arguments: &[&str]) -> Command {
        let mut command = usbstack(arguments);
        command.current_dir(&self.0).env("TZ", "UTC0");
        command
    }

    /// The command, with the image plugged in.
    pub fn stick(&self, arguments: &[&str]) -> Command {
        self.usbstack(&[&["-i", IMAGE], arguments].concat())
    }

    /// Runs a script in this folder. `$USBSTACK` is the command with the image plugged in.
    pub fn sh(&self, script: &str) -> String {
        let ours = self.stick(&[]);
        let mut shell = bash(script);
        shell.envs(ours.get_envs().filter_map(|(name, value)| Some((name, value?)))).current_dir(&self.0);
        shell.env("USBSTACK", format!("{} -i {IMAGE}", ours.get_program().display())).succeeds()
    }

    /// What a terminal gets from `$USBSTACK` with these words, while `keys` are typed.
    pub fn on_terminal(&self, words: &str, keys: &str) -> String {
        self.sh(&format!(
            "printf '{keys}' | TERM=xterm script -qec \"stty cols 120; $USBSTACK {words}\" /dev/null || true"
        ))
    }

    /// The one line that the command must fail with, without its prefix.
    #[track_caller]
    pub fn refusal(&self, arguments: &[&str]) -> String {
        let message = self.stick(arguments).fails(1);
        assert_eq!(message.lines().count(), 1, "{message}");
        message.trim_end().strip_prefix("usbstack: ").unwrap().into()
    }

    pub fn image(&self) -> File {
        File::options().read(true).write(true).open(self.path(IMAGE)).unwrap()
    }

    /// Where these bytes first stand in the image.
    pub fn find(&self, wanted: &[u8]) -> u64 {
        let mut start = vec![0; SEARCHED_BYTES];
        self.image().read_exact_at(&mut start, 0).unwrap();
        start.windows(wanted.len()).position(|window| window == wanted).unwrap() as u64
    }

    /// Changes the three exFAT entries of a name of up to 15 characters, and mends their checksum.
    pub fn edit_entries<T>(&self, name: &str, edit: impl FnOnce(&mut [u8; 3 * ENTRY]) -> T) -> T {
        let start = self.find(&[&[0xc1, 0][..], &utf16(name)].concat()) - 2 * ENTRY as u64;
        let mut set = [0; 3 * ENTRY];
        self.image().read_exact_at(&mut set, start).unwrap();
        let result = edit(&mut set);
        let checksum = set_checksum(&set);
        set[2..4].copy_from_slice(&checksum);
        self.image().write_all_at(&set, start).unwrap();
        result
    }
}

pub fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// A number from a row of the `--stats` table: 0 is the last column.
pub fn statistic(table: &str, row: &str, column: usize) -> u64 {
    let line = table.lines().find(|line| line.contains(row)).unwrap_or_else(|| panic!("no {row} in {table}"));
    line.split_whitespace().nth_back(column).unwrap().parse().unwrap()
}
