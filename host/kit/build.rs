use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use cargo_metadata::{DependencyKind, MetadataCommand};

/// With what these depend on, they are what a project gets: the libraries, the mocks and the parts of monoliths.
const PACKAGES: [&str; 16] = [
    "cdc-acm",
    "class",
    "classes",
    "component",
    "emulator",
    "exfat",
    "fat",
    "gamepad-app",
    "native",
    "partition",
    "read-only-fs",
    "scsi-bot",
    "serial-app",
    "settings",
    "testkit",
    "workload-app",
];

fn main() -> Result<()> {
    usbstack_guest_build::build("kit")?;
    let metadata = MetadataCommand::new().no_deps().exec()?;
    let root = metadata.workspace_root.as_std_path();
    let mut sources = BTreeSet::from(["Cargo.toml", "LICENSE", "wit"].map(|name| root.join(name)));
    let mut wanted = Vec::from(PACKAGES.map(|name| format!("usbstack-{name}")));
    while let Some(name) = wanted.pop() {
        let package = metadata.packages.iter().find(|package| *package.name == name).context(name)?;
        let manifest = package.manifest_path.as_std_path();
        if sources.insert(manifest.into()) {
            sources.extend(
                ["build.rs", "src"].map(|name| manifest.with_file_name(name)).into_iter().filter(|it| it.exists()),
            );
            let ours =
                package.dependencies.iter().filter(|it| it.path.is_some() && it.kind != DependencyKind::Development);
            wanted.extend(ours.map(|dependency| dependency.name.clone()));
        }
    }
    let templates = root.join("templates/new");
    embed("sources.rs", root, sources)?;
    embed("templates.rs", &templates, [templates.clone()])
}

/// Writes a table of each file at or under `paths`, named by its path from `top`.
fn embed(table: &str, top: &Path, paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let (mut waiting, mut rows) = (BTreeSet::from_iter(paths), String::new());
    waiting.iter().for_each(|path| println!("cargo::rerun-if-changed={}", path.display()));
    while let Some(path) = waiting.pop_first() {
        if path.is_dir() {
            fs::read_dir(&path)?.try_for_each(|entry| entry.map(|entry| _ = waiting.insert(entry.path())))?;
        } else {
            let name = path.strip_prefix(top)?.to_string_lossy().replace('\\', "/");
            writeln!(rows, "({name:?}, include_bytes!({path:?})),")?;
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(table), format!("&[\n{rows}]"))?)
}
