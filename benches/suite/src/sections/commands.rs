//! Timing whole commands, and checking the files that they leave.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use usbstack_testkit::{Run, tool};
use usbstack_workload::{Check, Content, Tree, Work};

use crate::bench::{Bench, LARGE, MIB, TENTH};
use crate::binary;
use crate::image::Image;
use crate::rounds::{COMMAND_ROUNDS, LARGE_FILE_ROUNDS};

/// What a command copies: one of the two files, or a tree.
#[derive(Clone, Copy)]
pub enum Load {
    File(&'static str, u64),
    Tree(Tree),
}

impl Load {
    /// The file and the tree, or a tenth of each.
    pub fn both(bench: &Bench, tenth: bool) -> [Self; 2] {
        let (name, share) = if tenth { (TENTH, 10) } else { (LARGE, 1) };
        [Self::File(name, bench.large_bytes() / share), Self::Tree(bench.tree(tenth, false))]
    }

    pub fn rounds(self) -> u64 {
        match self {
            Self::File(..) => LARGE_FILE_ROUNDS,
            Self::Tree(_) => COMMAND_ROUNDS,
        }
    }

    pub fn title(self) -> &'static str {
        if matches!(self, Self::File(..)) { "large file" } else { "tree" }
    }

    pub fn name(self) -> String {
        match self {
            Self::File(name, _) => name.into(),
            Self::Tree(tree) => tree.name(),
        }
    }

    pub fn verify_in_folder(self, folder: &Path, check: Check) -> Result<()> {
        match self {
            Self::File(name, size) => verify_file(folder, name, size, check),
            Self::Tree(tree) => verify_tree(folder, tree, check),
        }
    }

    pub fn verify_on_image(self, image: &Image, check: Check) -> Result<()> {
        let work = match self {
            Self::File(file, bytes) => Work::Read { file: file.into(), bytes },
            Self::Tree(tree) => Work::ReadTree(tree),
        };
        image.run_natively(work, check, 0).context("reading back")
    }
}

/// The built command on a stick, with a compile cache that stays warm.
pub fn on_stick(bench: &Bench, image: &Image) -> Command {
    on_image_file(bench, &image.path)
}

pub fn on_image_file(bench: &Bench, image: &Path) -> Command {
    let mut command = Command::new(binary::path());
    command.arg("-i").arg(image);
    command.env("USBSTACK_CACHE", bench.path("cache")).env("USBSTACK_DRIVERS", bench.path("no-drivers"));
    command
}

/// `command` under GNU time, for [`last_peak`].
pub fn watching_memory(bench: &Bench, command: &Command) -> Command {
    let mut timed = tool("time");
    timed.args(["--format=%M", "--output"]).arg(bench.path("peak")).arg(command.get_program()).args(command.get_args());
    timed.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    timed
}

/// In MB.
pub fn last_peak(bench: &Bench) -> Result<f64> {
    Ok(fs::read_to_string(bench.path("peak"))?.trim().parse::<f64>()? * 1024e-6)
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// How long a command takes, which must succeed.
pub fn timed(command: &mut Command) -> f64 {
    seconds(|| drop(command.succeeds()))
}

/// Times `copy` into an empty folder, has `verify` look at the folder, and deletes it.
pub fn copy_out(
    bench: &Bench,
    copy: impl FnOnce(&Path) -> f64,
    verify: impl FnOnce(&Path) -> Result<()>,
) -> Result<f64> {
    let folder = bench.path("out");
    fs::create_dir(&folder)?;
    let seconds = copy(&folder);
    verify(&folder)?;
    fs::remove_dir_all(folder)?;
    Ok(seconds)
}

/// Gives the seconds that `usbstack cp -r` took.
pub fn usbstack_cp(bench: &Bench, image: &Image, name: &str, folder: &Path) -> f64 {
    timed(on_stick(bench, image).args(["cp", "-r", &format!("::/{name}")]).arg(folder))
}

pub fn verify_file(folder: &Path, name: &str, size: u64, check: Check) -> Result<()> {
    let mut file = File::open(folder.join(name)).with_context(|| format!("cannot read the copy of {name}"))?;
    ensure!(file.metadata()?.len() == size, "the copy of {name} has another size");
    let mut buffer = vec![0; size.min(MIB) as usize];
    for offset in (0..size).step_by(MIB as usize) {
        let piece = &mut buffer[..(size - offset).min(MIB) as usize];
        file.read_exact(piece)?;
        ensure!(Content::of(name, 0, check).is_at(offset, piece), "the copy of {name} differs");
    }
    Ok(())
}

pub fn verify_tree(parent: &Path, tree: Tree, check: Check) -> Result<()> {
    tree.folders().try_for_each(|(folder, mut files)| {
        let folder = parent.join(tree.name()).join(folder);
        files.try_for_each(|(name, size)| verify_file(&folder, &name, size, check))
    })
}
