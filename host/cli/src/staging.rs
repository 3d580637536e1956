//! The folders that `cp` is granted: its sources to read, and its target to write.
//!
//! WASI grants only whole folders. A target that is not one yet would need its parent, so the application
//! gets an empty stand-in for the parent, and what it made there is moved into place afterwards.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use usbstack_files::args::{Cp, on_stick};
use usbstack_runtime::wasmtime_wasi::{FsPerms, WasiCtxBuilder};

pub struct Staged {
    stand_in: TempDir,
    made: PathBuf,
    target: PathBuf,
}

/// A path as the application is to see it.
pub fn for_guest(path: &str) -> String {
    path.replace(std::path::MAIN_SEPARATOR, "/")
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn grant(wasi: &mut WasiCtxBuilder, folder: &Path, seen_as: &Path, access: FsPerms) -> Result<()> {
    let granted = wasi.preopened_dir(folder, for_guest(&seen_as.to_string_lossy()), access);
    granted.map(drop).map_err(anyhow::Error::from).with_context(|| format!("cannot open {}", seen_as.display()))
}

pub fn grant_folders(wasi: &mut WasiCtxBuilder, cp: &Cp) -> Result<Option<Staged>> {
    if on_stick(&cp.target) {
        let sources = cp.sources.iter().filter(|source| !on_stick(source)).map(Path::new);
        let mut folders: Vec<_> = sources.map(|source| if source.is_dir() { source } else { parent(source) }).collect();
        folders.sort_unstable();
        folders.dedup();
        folders.into_iter().try_for_each(|folder| grant(wasi, folder, folder, FsPerms::ReadOnly))?;
        return Ok(None);
    }
    let typed = Path::new(&cp.target);
    if typed.is_dir() {
        return grant(wasi, typed, typed, FsPerms::ReadWrite).map(|()| None);
    }
    // As cp does, write through a link.
    let target = typed.canonicalize().unwrap_or_else(|_| typed.to_owned());
    ensure!(
        target.is_file() || !target.exists(),
        "{}: not a file or a folder; `usbstack cat` can write to it",
        cp.target
    );
    let name = typed.file_name().with_context(|| format!("{}: no such folder", cp.target))?;
    ensure!(parent(&target).is_dir(), "{}: no such folder", parent(&target).display());
    let stand_in = TempDir::with_prefix_in(".usbstack-", parent(&target))
        .map_err(|error| anyhow::anyhow!("cannot write in {}: {}", parent(&target).display(), error.kind()))?;
    grant(wasi, stand_in.path(), parent(typed), FsPerms::ReadWrite)?;
    Ok(Some(Staged { made: stand_in.path().join(name), stand_in, target }))
}

impl Staged {
    /// Moves whatever the copy made into place. Files have their final names only once they are whole.
    pub fn finish(self) -> Result<()> {
        if let Ok(made) = fs::symlink_metadata(&self.made) {
            let target = self.target.display();
            ensure!(!made.is_dir() || !self.target.exists(), "{target}: a folder cannot replace a file");
            if let Ok(old) = fs::metadata(&self.target) {
                fs::set_permissions(&self.made, old.permissions())?;
            }
            fs::rename(&self.made, &self.target).with_context(|| format!("cannot write {target}"))?;
        }
        Ok(self.stand_in.close()?)
    }
}
