//! The tree on a real exFAT volume, with the test in the kernel's place.

mod changes;
mod flushing;
mod lies;
mod model;
mod rigged;

use std::cell::RefCell;
use std::ffi::OsStr;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver};

use fuser::Errno;
use tempfile::NamedTempFile;
use usbstack_exfat::Exfat;
use usbstack_storage::{EntryKind, OpenOptions, Selector, Volume};
use usbstack_testkit::{Run, TestDisk, mkfs, noise, tool};

use super::Tree;
use crate::nodes::{Ino, ROOT};
use crate::{Answer, Options};
use rigged::{Rig, Rigged};

/// The process that makes the requests.
const PID: u32 = 100;
const IMAGE_SIZE: u64 = 24 << 20;

struct Mounted {
    tree: Tree<Rigged>,
    rig: Rc<RefCell<Rig>>,
    problems: Receiver<String>,
    image: NamedTempFile,
}

impl Deref for Mounted {
    type Target = Tree<Rigged>;

    fn deref(&self) -> &Self::Target {
        &self.tree
    }
}

impl DerefMut for Mounted {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.tree
    }
}

fn name(name: &str) -> &OsStr {
    name.as_ref()
}

impl Mounted {
    fn new() -> Self {
        let image = NamedTempFile::new().unwrap();
        mkfs(image.path(), IMAGE_SIZE, &["mkfs.exfat"]);
        Self::on(image, true)
    }

    fn on(image: NamedTempFile, write: bool) -> Self {
        let driver = Exfat(TestDisk::image(image.path(), 512));
        let volume = driver.open(Selector::default(), OpenOptions { write, max_transfer: None }).unwrap();
        let (rig, (report, problems)) = (Rc::<RefCell<Rig>>::default(), mpsc::channel());
        let report = Box::new(move |problem: &str| report.send(problem.to_owned()).unwrap());
        let tree = Tree::new(Rigged(volume, rig.clone()), &Options { write, utc_offset: 60, time_zone: None }, report);
        Self { tree, rig, problems, image }
    }

    /// Unmounts, has fsck check the volume, and mounts it read-only.
    fn remount(mut self) -> Self {
        assert!(self.finish());
        tool("fsck.exfat").arg("-n").arg(self.image.path()).succeeds();
        Self::on(self.image, false)
    }

    fn ino(&mut self, parent: Ino, text: &str) -> Answer<Ino> {
        self.lookup(parent, name(text)).map(|found| found.ino.0)
    }

    fn folder(&mut self, parent: Ino, text: &str) -> Ino {
        self.create(parent, name(text), EntryKind::Directory, 0o755).unwrap().ino.0
    }

    /// Leaves the file open.
    fn start(&mut self, parent: Ino, text: &str, bytes: &[u8]) -> Ino {
        let ino = self.create(parent, name(text), EntryKind::File, 0o644).unwrap().ino.0;
        self.open(ino, false).unwrap();
        self.write(ino, 0, bytes).unwrap();
        ino
    }

    fn put(&mut self, parent: Ino, text: &str, bytes: &[u8]) -> Ino {
        let ino = self.start(parent, text, bytes);
        self.release(ino);
        ino
    }

    fn mv(&mut self, from: &str, to: &str) -> Answer<()> {
        self.rename((ROOT, name(from)), (ROOT, name(to)), true)
    }

    fn bytes(&mut self, ino: Ino, offset: u64, length: u32) -> Answer<Vec<u8>> {
        Ok(self.read(ino, offset, length)?.iter().map(|slice| &slice[..]).collect::<Vec<_>>().concat())
    }

    fn contents(&mut self, text: &str) -> Vec<u8> {
        let ino = self.ino(ROOT, text).unwrap();
        self.bytes(ino, 0, 1 << 20).unwrap()
    }

    /// One answer with room for `room` entries, each with the position after it.
    fn page(&mut self, handle: u64, position: u64, room: usize) -> Answer<Vec<(String, u64)>> {
        let mut page = Vec::new();
        self.list(handle, position, false, |name, _, next| {
            let full = page.len() == room;
            page.extend((!full).then(|| (name.display().to_string(), next)));
            full
        })?;
        Ok(page)
    }

    /// In order of name, without "." and "..".
    fn names(&mut self, folder: Ino) -> Answer<Vec<String>> {
        let (handle, mut names, mut position) = (self.open_folder(folder)?, Vec::new(), 0);
        // As the kernel may, this takes only part of each answer.
        while let page @ [_, ..] = &self.page(handle, position, 7)?[..] {
            for (name, next) in page.iter().take(5) {
                names.push(name.clone());
                position = *next;
            }
        }
        self.release_folder(handle);
        assert!(names.drain(..2).eq([".", ".."]));
        names.sort();
        Ok(names)
    }

    fn told(&self) -> String {
        self.problems.try_iter().collect::<Vec<_>>().join("\n")
    }
}
