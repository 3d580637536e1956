//! What every section shares.

use std::cell::{Cell, OnceCell};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;
use usbstack_runtime::Runtime;
use usbstack_testkit::{Run, tool};
use usbstack_workload::{Check, Content, Files, Tree, Work};

use crate::image::{Image, Layout, Pace};
use crate::program::Program;
use crate::rounds::{Arm, Referee};
use crate::stacks::Build;

pub const MIB: u64 = 1 << 20;
pub const LARGE: &str = "large.bin";
pub const TENTH: &str = "tenth.bin";

pub struct Bench {
    pub runtime: Runtime,
    pub referee: Referee,
    quick: bool,
    scratch: TempDir,
    library: OnceCell<Image>,
    blank: OnceCell<Image>,
    sources: OnceCell<PathBuf>,
    fat_library: OnceCell<Image>,
    fat_blank: OnceCell<Image>,
    salt: Cell<u64>,
}

impl Bench {
    pub fn new(runtime: Runtime, quick: bool, scratch: &Path, out: &Path) -> Result<Self> {
        let scratch = TempDir::with_prefix_in("usbstack-bench-", scratch).context("pick a folder with --scratch")?;
        let (library, blank, sources, fat_library, fat_blank, salt) = Default::default();
        Ok(Self {
            runtime,
            referee: Referee::new(quick, out)?,
            quick,
            scratch,
            library,
            blank,
            sources,
            fat_library,
            fat_blank,
            salt,
        })
    }

    pub fn is_quick(&self) -> bool {
        self.quick
    }

    /// `full`, or a hundredth of it in a quick run.
    pub fn scaled(&self, full: u64) -> u64 {
        if self.quick { full.div_ceil(100) } else { full }
    }

    pub fn large_bytes(&self) -> u64 {
        self.scaled(679_000_000)
    }

    /// 12,000 files, or a tenth of that, with 100 in a folder or all in one.
    pub fn tree(&self, tenth: bool, flat: bool) -> Tree {
        let files = self.scaled(if tenth { 1200 } else { 12_000 });
        Tree { files, per_folder: if flat { files } else { self.scaled(1000) / 10 } }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// The image that reads use, with both files and every tree.
    pub fn library(&self) -> Result<&Image> {
        once(&self.library, || {
            let image = Image::new(self.path("library.img"), Layout::Exfat)?;
            let files = [(LARGE, self.large_bytes()), (TENTH, self.large_bytes() / 10)];
            let files = files.map(|(file, bytes)| Work::Write { file: file.into(), bytes });
            let trees = [(false, false), (true, false), (false, true), (true, true)];
            for work in files.into_iter().chain(trees.map(|(tenth, flat)| Work::WriteTree(self.tree(tenth, flat)))) {
                image.run_natively(work, Check::EveryByte, 0)?;
            }
            Ok(image)
        })
    }

    /// The image that writes use.
    pub fn blank(&self) -> Result<&Image> {
        once(&self.blank, || Image::new(self.path("blank.img"), Layout::Exfat))
    }

    pub fn fat_blank(&self) -> Result<&Image> {
        once(&self.fat_blank, || Image::new(self.path("fat-blank.img"), Layout::Fat32))
    }

    /// A local folder with both files, and the tree and its tenth.
    pub fn sources(&self) -> Result<&Path> {
        let write = |folder: &Path, name: &str, size: u64| {
            let mut bytes = vec![0; size as usize];
            Content::of(name, 0, Check::EveryByte).fill(0, &mut bytes);
            fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(name), bytes))
        };
        let top = once(&self.sources, || {
            let top = self.path("sources");
            write(&top, LARGE, self.large_bytes())?;
            write(&top, TENTH, self.large_bytes() / 10)?;
            for tree in [false, true].map(|tenth| self.tree(tenth, false)) {
                for (folder, mut files) in tree.folders() {
                    files.try_for_each(|(name, size)| write(&top.join(tree.name()).join(&folder), &name, size))?;
                }
            }
            Ok(top)
        });
        top.map(PathBuf::as_path)
    }

    /// The [`sources`](Self::sources) on FAT32, as mtools writes them.
    pub fn fat_library(&self) -> Result<&Image> {
        once(&self.fat_library, || {
            let image = Image::new(self.path("fat-library.img"), Layout::Fat32)?;
            let sources = fs::read_dir(self.sources()?)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
            tool("mcopy").arg("-si").arg(&image.path).args(sources).arg("::/").succeeds();
            Ok(image)
        })
    }

    /// Times all of a run, from making its store to dropping it.
    pub fn arm<'a>(&'a self, name: &str, build: Build, pace: Pace, work: Work) -> Result<Arm<'a>> {
        self.arm_of(name, build.files(&self.runtime, work.writes())?, build, pace, work)
    }

    /// As [`arm`](Self::arm), on the caller's program. Its amount is bytes for one file, or else files or reads.
    pub fn arm_of<'a>(&'a self, name: &str, program: Program, build: Build, pace: Pace, work: Work) -> Result<Arm<'a>> {
        let image = if work.writes() { self.blank()? } else { self.library()? };
        let done = work.expected();
        let amount = if done.items > 1 { done.items } else { done.bytes };
        Ok(Arm::new(name, amount, move |check| {
            let mut job = Files::new(work.clone(), build.crossing(), check);
            if work.writes() {
                image.format()?;
                job.salt = self.salt.replace(self.salt.get() + 1);
            }
            let run = program.run_files(image.plug(pace, work.writes())?, &job)?;
            if let Some(read_back) = work.read_back() {
                image.run_natively(read_back, check, job.salt).context("reading back")?;
            }
            Ok(run.seconds)
        }))
    }
}

fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}

pub fn read(bytes: u64) -> Work {
    Work::Read { file: LARGE.into(), bytes }
}

pub fn random(size: u32, count: u64) -> Work {
    Work::Random { file: LARGE.into(), size, count }
}

/// Such as `512 B` or `120 KiB`.
pub fn size_name(bytes: u32) -> String {
    bytesize::ByteSize(bytes.into()).to_string().replace(".0", "")
}
