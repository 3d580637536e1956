//! Takes the lines for USB pads on Linux from the copy of SDL_GameControllerDB in the gilrs crate.
//!
//! gilrs has no call that gives them, and its code would need libudev.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cargo_metadata::MetadataCommand;

const DATABASE: &str = "SDL_GameControllerDB/gamecontrollerdb.txt";
/// A target for which the manifest has gilrs. Naming it spares cargo the download of what every other one needs.
const TARGET: &str = "x86_64-unknown-none";

fn main() -> Result<()> {
    let metadata = MetadataCommand::new().other_options(["--filter-platform".into(), TARGET.into()]).exec()?;
    let gilrs = metadata.packages.iter().find(|package| *package.name == "gilrs").context("cargo lists no gilrs")?;
    let path = gilrs.manifest_path.with_file_name(DATABASE);
    println!("cargo::rerun-if-changed={}", metadata.workspace_root.join("Cargo.lock"));

    let database = fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
    let lines = database.lines().filter(|line| line.starts_with("0300") && line.contains(",platform:Linux"));
    let lines = Vec::from_iter(lines).join("\n");
    ensure!(!lines.is_empty(), "{path} has no line for Linux");
    let out = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is not set")?);
    Ok(fs::write(out.join("database.txt"), lines)?)
}
