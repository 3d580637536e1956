//! Sticks, over image files.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use usbstack_backend::{Backend, Speed};
use usbstack_emulator::Emulator;
use usbstack_emulator::storage::{Medium, Stick};
use usbstack_fat::Fat;
use usbstack_native::Native;
use usbstack_partition::Partitions;
use usbstack_scsi_bot::ScsiBot;
use usbstack_testkit::{Run, mkfs, tool};
use usbstack_workload::{Check, Crossing, Files, Work};

use crate::bench::MIB;
use crate::program::{Program, now};

const SIZE: u64 = 2048 * MIB;
pub const PARTITION_START: u64 = MIB;
/// Holds all that a formatter writes.
const VOLUME_HEAD: u64 = 8 * MIB;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Unpaced,
    Usb2,
    Usb3,
    /// An SSD at 20 Gbit/s.
    Ssd,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// An MBR from sfdisk, and one partition from mkfs.exfat with clusters of 32 KiB.
    Exfat,
    /// No table, which mtools and 7-Zip take as it is, and clusters of 4 KiB from mkfs.fat.
    Fat32,
}

/// A sparse image.
pub struct Image {
    pub path: PathBuf,
    layout: Layout,
    /// The start of the image, when it is empty.
    head: Vec<u8>,
}

fn head_of(path: &Path, bytes: u64) -> Result<Vec<u8>> {
    let mut head = vec![0; bytes as usize];
    File::open(path)?.read_exact(&mut head)?;
    Ok(head)
}

impl Image {
    pub fn new(path: PathBuf, layout: Layout) -> Result<Self> {
        if layout == Layout::Fat32 {
            mkfs(&path, SIZE, &["mkfs.fat", "-F", "32", "-s", "8"]);
            return Ok(Self { head: head_of(&path, VOLUME_HEAD)?, path, layout });
        }
        mkfs(&path, SIZE - PARTITION_START, &["mkfs.exfat", "-c", "32K"]);
        let volume = head_of(&path, VOLUME_HEAD)?;
        File::create(&path)?.set_len(SIZE)?;
        let mut script = tempfile::tempfile()?;
        writeln!(script, "start={}, type=7", PARTITION_START / 512)?;
        script.rewind()?;
        tool("sfdisk").args(["--no-reread", "--no-tell-kernel"]).arg(&path).stdin(script).succeeds();
        let image = Self { head: [head_of(&path, PARTITION_START)?, volume].concat(), path, layout };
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
        let job = Files { salt, ..Files::new(work, Crossing::Bytes, check) };
        if self.layout == Layout::Exfat {
            return Program::Native.run_files(stick, &job).map(drop);
        }
        let outcome =
            job.run(Fat(Partitions(ScsiBot::new(Native::new(stick)))), now).map_err(|error| anyhow!(error))?;
        ensure!(outcome.done == job.work.expected(), "expected {:?}, but got {:?}", job.work.expected(), outcome.done);
        Ok(())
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
        Pace::Ssd => stick.paced_at(2_000_000_000, Duration::from_micros(20)),
    });
    Ok(bus)
}
