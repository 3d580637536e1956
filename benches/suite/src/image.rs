//! Sticks, over image files.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use usbstack_backend::{Backend, Speed};
use usbstack_emulator::Emulator;
use usbstack_emulator::storage::{Medium, Stick};
use usbstack_testkit::{Run, mkfs, tool};
use usbstack_workload::{Check, Crossing, Files, Work};

use crate::bench::MIB;
use crate::program::Program;

const SIZE: u64 = 2048 * MIB;
pub const PARTITION_START: u64 = MIB;
/// Holds all that mkfs.exfat writes.
const VOLUME_HEAD: u64 = 4 * MIB;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Unpaced,
    Usb2,
    Usb3,
}

/// A sparse image with an MBR from sfdisk and one partition from mkfs.exfat.
pub struct Image {
    pub path: PathBuf,
    /// The start of the image, when it is empty.
    head: Vec<u8>,
}

fn head_of(path: &Path, bytes: u64) -> Result<Vec<u8>> {
    let mut head = vec![0; bytes as usize];
    File::open(path)?.read_exact(&mut head)?;
    Ok(head)
}

impl Image {
    pub fn new(path: PathBuf) -> Result<Self> {
        mkfs(&path, SIZE - PARTITION_START, &["mkfs.exfat", "-c", "32K"]);
        let volume = head_of(&path, VOLUME_HEAD)?;
        File::create(&path)?.set_len(SIZE)?;
        let mut script = tempfile::tempfile()?;
        writeln!(script, "start={}, type=7", PARTITION_START / 512)?;
        script.rewind()?;
        tool("sfdisk").args(["--no-reread", "--no-tell-kernel"]).arg(&path).stdin(script).succeeds();
        let image = Self { head: [head_of(&path, PARTITION_START)?, volume].concat(), path };
        image.format().map(|()| image)
    }

    /// Empties the volume. Old data stays, so that no run pays for the image file's pages.
    pub fn format(&self) -> Result<()> {
        Ok(fs::OpenOptions::new().write(true).open(&self.path)?.write_all(&self.head)?)
    }

    /// Empties the volume and its old data.
    pub fn erase(&self) -> Result<()> {
        File::create(&self.path)?.set_len(SIZE)?;
        self.format()
    }

    pub fn plug(&self, pace: Pace, writable: bool) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(plug(&self.path, pace, writable)?))
    }

    pub fn run_natively(&self, work: Work, check: Check, salt: u64) -> Result<()> {
        let stick = self.plug(Pace::Unpaced, work.writes())?;
        Program::Native.run_files(stick, &Files { salt, ..Files::new(work, Crossing::Bytes, check) }).map(drop)
    }
}

/// A new bus, with the stick that `usbstack -i` would make.
pub fn plug(image: &Path, pace: Pace, writable: bool) -> Result<Emulator> {
    let stick = Stick::new(if writable { Medium::writable_image(image)? } else { Medium::image(image)? });
    let bus = Emulator::new();
    bus.plug(match pace {
        Pace::Unpaced => stick,
        Pace::Usb2 => stick.speed(Speed::High).paced(),
        Pace::Usb3 => stick.speed(Speed::Super).paced(),
    });
    Ok(bus)
}
