//! A fault at each command, and at each sector, of a copy that both reads and writes the stick.

use std::collections::BTreeMap;
use std::fs;

use usbstack_testkit::{Run, noise};

use super::mount::{Format, Stick};

pub const SMALL_EXFAT: Format = Format { size: 4 << 20, mkfs: &["mkfs.exfat", "-c", "4K"], fsck: "fsck.exfat" };
pub const SMALL_FAT: Format = Format { size: 4 << 20, mkfs: &["mkfs.fat"], fsck: "fsck.fat" };

/// After each of these the stick works again.
pub const PASSING_FAULTS: [&str; 7] =
    ["stall-data", "stall-command", "bad-tag", "phase-error", "short-data", "unit-attention", "not-ready"];
pub const UNPLUGS: [&str; 3] = ["unplug-command", "unplug-data", "unplug-status"];

const FILES: [(&str, usize); 5] = [("a", 700), ("b", 40_000), ("c", 0), ("sub/d", 9000), ("z", 20_000)];
/// Makes a file take several commands.
const FLAGS: &str = "--max-transfer 16K";
const SECTOR: usize = 512;
/// Far more than the copy takes.
const MAX_COMMANDS: usize = 4096;

/// Copies `d` to `copy` on the stick, under these flags. It gives whether all went well, and every message.
pub type Copy = fn(&Stick, &str) -> (bool, String);

pub fn with_cp(stick: &Stick, flags: &str) -> (bool, String) {
    let output = stick.usbstack(&format!("{flags} cp -r ::/d ::/copy")).output().unwrap();
    let messages = String::from_utf8(output.stderr).unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)), "{flags}: {}: {messages}", output.status);
    (output.status.success(), messages)
}

pub fn through_a_mount(stick: &Stick, flags: &str) -> (bool, String) {
    let mounted = stick.start(&format!("--write {flags}"));
    if stick.options().is_none() {
        return (false, stick.log());
    }
    let output = stick.sh("cp -r mnt/d mnt/copy").output().unwrap();
    mounted.signal(&["INT"]);
    let code = mounted.wait();
    assert!(matches!(code, Some(0 | 1)), "{flags}: {}", stick.log());
    (output.status.success() && code == Some(0), String::from_utf8(output.stderr).unwrap() + &stick.log())
}

pub struct Sweep {
    stick: Stick,
    copy: Copy,
    /// The image before the copy, and after one without faults.
    before: Vec<u8>,
    after: Vec<u8>,
    /// By path, after a copy without faults.
    digests: BTreeMap<String, String>,
}

struct Outcome {
    /// The files that have no whole copy.
    lost: Vec<&'static str>,
    /// Those of them that have a part under their name.
    partial: Vec<&'static str>,
    messages: String,
}

fn digests(stick: &Stick) -> BTreeMap<String, String> {
    // An unplug can leave entries that are reported as skipped.
    let lines = String::from_utf8(stick.usbstack("sum -r ::/").output().unwrap().stdout).unwrap();
    lines.lines().filter_map(|line| line.split_once("  ")).map(|(digest, path)| (path.into(), digest.into())).collect()
}

fn contents(index: usize) -> Vec<u8> {
    noise(index as u64, FILES[index].1)
}

impl Sweep {
    pub fn new(format: &Format, copy: Copy) -> Self {
        let stick = Stick::new(format);
        fs::create_dir_all(stick.path("d/sub")).unwrap();
        for (index, (name, _)) in FILES.iter().enumerate() {
            fs::write(stick.path(&format!("d/{name}")), contents(index)).unwrap();
        }
        stick.usbstack("cp -r d ::/").succeeds();
        let before = fs::read(stick.path("stick.img")).unwrap();
        let (succeeded, messages) = copy(&stick, FLAGS);
        assert!(succeeded, "{messages}");
        stick.usbstack("cp -r ::/copy back").succeeds();
        stick.sh("diff -r d back").succeeds();
        Self { after: fs::read(stick.path("stick.img")).unwrap(), digests: digests(&stick), before, stick, copy }
    }

    fn run(&self, fault: &str) -> (bool, String) {
        fs::write(self.stick.path("stick.img"), &self.before).unwrap();
        (self.copy)(&self.stick, &format!("{FLAGS} --fault {fault}"))
    }

    /// Checks what holds after any fault: no source suffers, and success means that every copy is whole.
    fn outcome(&self, fault: &str) -> Outcome {
        let ((succeeded, messages), found) = (self.run(fault), digests(&self.stick));
        let is_whole = |path: String| found.get(&path) == Some(&self.digests[&path]);
        let names = FILES.map(|(name, _)| name);
        assert!(names.iter().all(|name| is_whole(format!("d/{name}"))), "{fault} harmed a source: {messages}");
        let lost: Vec<_> = names.into_iter().filter(|name| !is_whole(format!("copy/{name}"))).collect();
        assert!(!succeeded || lost.is_empty(), "{fault} lost {lost:?} in silence");
        let partial = lost.iter().copied().filter(|name| found.contains_key(&format!("copy/{name}"))).collect();
        Outcome { lost, partial, messages }
    }

    fn assert_clean(&self, fault: &str, messages: &str) {
        assert!(self.stick.is_clean(), "{fault} left a volume that fsck faults: {messages}");
        let written = self.stick.usbstack("mkdir ::/next").output().unwrap();
        assert!(written.status.success(), "{fault} left a volume that takes no writes: {messages}");
    }

    /// The number of the copy's last command, which is the last at which an unplug is noticed.
    fn commands(&self) -> usize {
        let numbers = Vec::from_iter(1..MAX_COMMANDS);
        let last = numbers.partition_point(|number| !self.run(&format!("unplug-command@{number}")).0);
        assert!((20..MAX_COMMANDS / 2).contains(&last), "{last} commands");
        last
    }

    /// At every `step`th command, `kinds` of `passing` and as many of `unplugs`. They take turns.
    pub fn commands_fail(&self, passing: &[&str], unplugs: &[&str], step: usize, kinds: usize) {
        for number in (1..=self.commands()).rev().step_by(step) {
            let at_this_command = |names: &[&str]| {
                let names = names.iter().cycle().skip(number).take(kinds.min(names.len()));
                names.map(|name| format!("{name}@{number}")).collect::<Vec<_>>()
            };
            for fault in at_this_command(passing) {
                let Outcome { lost, messages, .. } = self.outcome(&fault);
                // A stick that cannot be opened is not written.
                if fs::read(self.stick.path("stick.img")).unwrap() != self.before {
                    assert!(lost.len() <= 1, "{fault} cost {lost:?}: {messages}");
                    self.assert_clean(&fault, &messages);
                }
            }
            for fault in at_this_command(unplugs) {
                let Outcome { partial, messages, .. } = self.outcome(&fault);
                let is_named = |name: &&str| messages.contains(&format!("/{name}"));
                assert!(partial.iter().all(is_named), "{fault} left part of {partial:?} unnamed: {messages}");
            }
        }
    }

    /// Where `image` holds whole sectors of each file's data.
    fn data_sectors(image: &[u8]) -> Vec<(usize, &'static str)> {
        let files: Vec<_> = (0..FILES.len()).map(|index| (contents(index), FILES[index].0)).collect();
        let owners: BTreeMap<_, _> =
            files.iter().flat_map(|(bytes, name)| bytes.chunks_exact(SECTOR).map(|sector| (sector, *name))).collect();
        image.chunks(SECTOR).enumerate().filter_map(|(number, sector)| Some((number, *owners.get(sector)?))).collect()
    }

    /// Every `step`th sector of the sources is bad in turn. It costs its own file.
    pub fn reads_fail(&self, step: usize) {
        for (sector, owner) in Self::data_sectors(&self.before).into_iter().step_by(step) {
            let fault = format!("bad-sector={sector}");
            let Outcome { lost, messages, .. } = self.outcome(&fault);
            assert_eq!(lost, [owner], "{fault}: {messages}");
            assert!(messages.contains(&format!("d/{owner}")), "{fault}: {messages}");
            self.assert_clean(&fault, &messages);
        }
    }

    /// Every `step`th free sector that the copy writes data to is bad in turn. It costs nothing.
    pub fn writes_fail(&self, step: usize) {
        let old = Self::data_sectors(&self.before);
        let new: Vec<_> = Self::data_sectors(&self.after).into_iter().filter(|sector| !old.contains(sector)).collect();
        assert_eq!(new.len(), old.len());
        for (sector, _) in new.into_iter().step_by(step) {
            let fault = format!("bad-sector={sector}");
            let Outcome { lost, messages, .. } = self.outcome(&fault);
            assert!(lost.is_empty(), "{fault} cost {lost:?}: {messages}");
            self.assert_clean(&fault, &messages);
        }
    }
}
