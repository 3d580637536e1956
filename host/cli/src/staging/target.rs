//! Granting the local target of a copy from the stick.
//!
//! WASI grants only whole folders. A target that is not one yet would need its parent, so the application
//! gets an empty stand-in for the parent, and what it made there is moved into place afterwards.
//! What it made is never deleted: a failing stick may not give it twice.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tempfile::TempDir;
use usbstack_files::host;
use usbstack_files::shared::{MARKS, marked};
use usbstack_runtime::wasmtime_wasi::{FsPerms, WasiCtxBuilder};

use super::parent;

/// The names `TARGET~N` that are tried for a copy which cannot have its own.
const MAX_SUBSTITUTES: u32 = 1000;

/// A copy on its way to the target. If it is dropped unfinished, whatever was made stays in the stand-in.
pub struct Staged {
    stand_in: PathBuf,
    made: PathBuf,
    target: PathBuf,
    /// The target was there at the start, so the user means to replace it.
    replaces: bool,
    is_marked: bool,
}

pub fn grant(wasi: &mut WasiCtxBuilder, typed: &Path) -> Result<Option<Staged>> {
    let shown = typed.display();
    if typed.is_dir() {
        super::grant(wasi, typed, typed, FsPerms::ReadWrite).with_context(|| format!("cannot open {shown}"))?;
        return Ok(None);
    }
    // As cp does, write through a link.
    let target = typed.canonicalize().unwrap_or_else(|_| typed.to_owned());
    ensure!(target.is_file() || !target.exists(), "{shown}: not a file or a folder; `usbstack cat` can write to it");
    let (name, folder) = (typed.file_name().with_context(|| format!("{shown}: no such folder"))?, parent(&target));
    ensure!(folder.is_dir(), "{}: no such folder", folder.display());
    let replaces = target.symlink_metadata().is_ok();
    let stand_in = TempDir::with_prefix_in(".usbstack-", folder)
        .map_err(|error| anyhow!("cannot write in {}: {}", folder.display(), error.kind()))?;
    super::grant(wasi, stand_in.path(), parent(typed), FsPerms::ReadWrite)
        .with_context(|| format!("cannot open {}", folder.display()))?;
    if let Ok(old) = target.metadata() {
        let changed = old.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
        wasi.env(
            host::REPLACED,
            serde_json::json!([(old.len(), changed.as_secs(), changed.subsec_nanos())]).to_string(),
        );
    }
    let stand_in = stand_in.keep();
    Ok(Some(Staged {
        made: stand_in.join(name),
        stand_in,
        target: target.components().collect(),
        replaces,
        is_marked: false,
    }))
}

impl Staged {
    /// Moves whatever the copy made into place. Files have their final names only once they are whole.
    pub fn finish(mut self) -> Result<()> {
        self.follow_mark();
        let Ok(made) = fs::symlink_metadata(&self.made) else { return Ok(()) };
        let cause = match self.move_into_place(&made) {
            Ok(()) => return Ok(()),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => match self.is_marked {
                true => "it exists".into(),
                false => "another program made it meanwhile".into(),
            },
            Err(error) => error.to_string(),
        };
        let mut substitutes = (1..=MAX_SUBSTITUTES).map(|number| {
            let mut path = self.target.clone();
            path.as_mut_os_string().push(format!("~{number}"));
            path
        });
        let kept = substitutes.find(|path| rename_new(&self.made, path).is_ok()).unwrap_or_else(|| self.made.clone());
        bail!("cannot write {}: {cause}; the copy is in {}", self.target.display(), kept.display())
    }

    /// A file that is not a true copy has a marked name. It keeps that, and replaces nothing.
    fn follow_mark(&mut self) {
        let name = self.made.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let once = MARKS.map(|mark| marked(&name, mark));
        let mut names = once.iter().cloned().chain(MARKS.map(|mark| marked(&once[0], mark)));
        if let Some(name) = names.find(|name| self.stand_in.join(name).is_file()) {
            (self.made, self.target) = (self.stand_in.join(&name), self.target.with_file_name(name));
            (self.replaces, self.is_marked) = (false, true);
        }
    }

    fn move_into_place(&self, made: &fs::Metadata) -> io::Result<()> {
        if !self.replaces {
            return rename_new(&self.made, &self.target);
        }
        if made.is_dir() {
            return Err(io::Error::other("a folder cannot replace a file"));
        }
        replace(&self.made, &self.target)
    }
}

/// Moves `new` onto `old`, whose owner and mode it gets.
pub fn replace(new: &Path, old: &Path) -> io::Result<()> {
    if let Some(old) =
        fs::metadata(old).ok().filter(|old| old.is_file() && new.symlink_metadata().is_ok_and(|new| new.is_file()))
    {
        inherit(new, &old)?;
    }
    fs::rename(new, old)
}

impl Drop for Staged {
    fn drop(&mut self) {
        if fs::symlink_metadata(&self.made).is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            // At most a partial file is left.
            _ = fs::remove_dir_all(&self.stand_in);
        }
    }
}

/// Renames, unless `to` exists.
fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            // Not every file system has the flag.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            renamed => return Ok(renamed?),
        }
    }
    if to.symlink_metadata().is_ok() { Err(io::ErrorKind::AlreadyExists.into()) } else { fs::rename(from, to) }
}

/// Gives a file the owner and mode of the one that it replaces, but never setuid or setgid: the bytes are a stranger's.
#[cfg(unix)]
fn inherit(new: &Path, old: &fs::Metadata) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    use rustix::fs::{Mode, OFlags, open};
    const READ_WRITE_EXECUTE: u32 = 0o777;
    let new = fs::File::from(open(new, OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?);
    new.set_permissions(fs::Permissions::from_mode(old.mode() & READ_WRITE_EXECUTE))?;
    // Only root can give a file away. Others can keep its group, if they are in it.
    _ = fchown(&new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&new, None, Some(old.gid())));
    Ok(())
}

#[cfg(not(unix))]
fn inherit(new: &Path, old: &fs::Metadata) -> io::Result<()> {
    fs::set_permissions(new, old.permissions())
}
