use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;

fn main() -> Result<()> {
    usbstack_guest_build::build("components")?;
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for folder in ["compositions", "wit"] {
        println!("cargo::rerun-if-changed={}", root.join(folder).display());
        let mut table = String::from("&[\n");
        list(&root.join(folder), "", &mut table)?;
        fs::write(out.join(format!("{folder}.rs")), table + "]")?;
    }
    Ok(())
}

/// Adds a row for each file under `folder`, named by its path from there.
fn list(folder: &Path, prefix: &str, table: &mut String) -> Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let (name, path) = (format!("{prefix}{}", entry.file_name().display()), entry.path());
        if path.is_dir() {
            list(&path, &format!("{name}/"), table)?;
        } else if path.extension().is_some_and(|extension| extension == "wac" || extension == "wit") {
            writeln!(table, "({name:?}, include_str!({path:?})),")?;
        }
    }
    Ok(())
}
