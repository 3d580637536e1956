use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use usbstack_builtins::{COMPONENTS, COMPOSITIONS, WIT};

use crate::{SUCCESS, Status};

/// The drivers that `docs/drivers-without-the-kit.md` starts from.
const TEMPLATES: &[(&str, &str)] = &[
    ("driver/Cargo.toml", include_str!("../../../../templates/driver/Cargo.toml")),
    ("driver/src/lib.rs", include_str!("../../../../templates/driver/src/lib.rs")),
    ("driver/wit/world.wit", include_str!("../../../../templates/driver/wit/world.wit")),
    ("c-driver/offset.c", include_str!("../../../../templates/c-driver/offset.c")),
];

#[derive(clap::Args)]
pub struct Args {
    /// It is made if it does not exist
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Replace files that differ
    #[arg(short, long)]
    force: bool,
}

pub fn run(args: &Args) -> Result<Status> {
    // `deps/NAMESPACE/NAME.wasm` is where wac looks for a package.
    let components = COMPONENTS.iter().map(|(name, bytes)| (format!("deps/usbstack/{name}.wasm"), *bytes));
    let texts = [("", COMPOSITIONS), ("wit/", WIT), ("", TEMPLATES)]
        .into_iter()
        .flat_map(|(prefix, files)| files.iter().map(move |(name, text)| (format!("{prefix}{name}"), text.as_bytes())));
    let files: Vec<_> = components.chain(texts).map(|(name, bytes)| (args.folder.join(name), bytes)).collect();

    for (path, bytes) in &files {
        let is_edited = fs::read(path).is_ok_and(|present| present != *bytes);
        ensure!(args.force || !is_edited, "{} exists and differs; pass --force to replace it", path.display());
    }
    write_all(files).map(|()| SUCCESS)
}

/// Makes the folders too.
pub fn write_all<'a>(files: impl IntoIterator<Item = (PathBuf, &'a [u8])>) -> Result<()> {
    files.into_iter().try_for_each(|(path, bytes)| {
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, bytes));
        written.with_context(|| format!("cannot write {}", path.display()))
    })
}
