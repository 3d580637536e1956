//! Timing whole commands, and checking the files that they leave.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use usbstack_testkit::Run;
use usbstack_workload::{Check, Content, Tree};

use crate::bench::Bench;
use crate::binary;
use crate::image::Image;

/// The built command on a stick, with a compile cache that stays warm.
pub fn on_stick(bench: &Bench, image: &Image) -> Command {
    let mut command = Command::new(binary::path());
    command.arg("-i").arg(&image.path);
    command.env("USBSTACK_CACHE", bench.path("cache")).env("USBSTACK_DRIVERS", bench.path("no-drivers"));
    command
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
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
    seconds(|| drop(on_stick(bench, image).args(["cp", "-r", &format!("::/{name}")]).arg(folder).succeeds()))
}

pub fn verify_file(folder: &Path, name: &str, size: u64, check: Check) -> Result<()> {
    let bytes = fs::read(folder.join(name)).with_context(|| format!("cannot read the copy of {name}"))?;
    ensure!(bytes.len() as u64 == size && Content::of(name, 0, check).is_at(0, &bytes), "the copy of {name} differs");
    Ok(())
}

pub fn verify_tree(parent: &Path, tree: Tree, check: Check) -> Result<()> {
    tree.folders().try_for_each(|(folder, mut files)| {
        let folder = parent.join(tree.name()).join(folder);
        files.try_for_each(|(name, size)| verify_file(&folder, &name, size, check))
    })
}
