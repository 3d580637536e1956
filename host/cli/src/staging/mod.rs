//! The local side of `cp`: the folders that it is granted, and the files that it must leave alone.

mod in_use;
mod sources;
mod target;

use std::path::Path;

use anyhow::Result;
pub use in_use::{IMAGE, InUse, MANIFEST, refuse_output_onto, refuse_stdout_onto};
pub use target::{Staged, replace};
use usbstack_files::args::{Cp, on_stick};
use usbstack_files::host;
use usbstack_runtime::wasmtime_wasi::{FsPerms, WasiCtxBuilder};

/// A path as the application is to see it.
pub fn for_guest(path: &str) -> String {
    path.replace(std::path::MAIN_SEPARATOR, "/")
}

/// Whether a source stands for stdin. A file of that name wins.
pub fn is_stdin(source: &str) -> bool {
    source == "-" && Path::new(source).symlink_metadata().is_err()
}

/// What a Unix shell would make of a local source. Windows leaves that to each program.
pub fn expand_wildcards(source: String) -> Vec<String> {
    // There, brackets are plain characters, and `*.*` takes a name with no dot too.
    let pattern = source.strip_suffix("*.*").map_or(source.clone(), |start| format!("{start}*")).replace('[', "[[]");
    let options = glob::MatchOptions { case_sensitive: false, ..Default::default() };
    let is_pattern = !on_stick(&source) && source.contains(['*', '?']);
    let found = is_pattern.then(|| glob::glob_with(&pattern, options).ok()).flatten().into_iter().flatten();
    // The copy then names what cannot be read or spelled.
    let found =
        Vec::from_iter(found.map(|path| path.as_deref().unwrap_or_else(|error| error.path()).display().to_string()));
    if found.is_empty() { vec![source] } else { found }
}

/// Tells `cp` which local names are dangerous: those of this system, or with `as_on_windows` all.
pub fn tell_name_rules(wasi: &mut WasiCtxBuilder, as_on_windows: bool) {
    if cfg!(windows) || as_on_windows {
        wasi.env(host::WINDOWS_NAMES, "1");
    }
    if cfg!(any(windows, target_vendor = "apple")) || as_on_windows {
        wasi.env(host::ALIASES, "1");
    }
}

fn guest_path(path: &Path) -> String {
    for_guest(&path.to_string_lossy())
}

pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn grant(wasi: &mut WasiCtxBuilder, folder: &Path, seen_as: &Path, access: FsPerms) -> Result<()> {
    wasi.preopened_dir(folder, guest_path(seen_as), access).map(drop).map_err(anyhow::Error::from)
}

/// Grants the sources to read, or the target to write. `in_use` are the files that the run itself has open.
pub fn grant_folders(wasi: &mut WasiCtxBuilder, cp: &Cp, target: &str, in_use: &[InUse]) -> Result<Option<Staged>> {
    if on_stick(target) {
        // A key can be copied to the stick, but a stick cannot hold its own image, nor a copy its own manifest.
        in_use::tell(wasi, in_use.iter().filter(|(role, _)| [IMAGE, MANIFEST].contains(role)));
        sources::grant_all(wasi, cp);
        return Ok(None);
    }
    if !std::path::is_separator('\\') {
        wasi.env(host::BACKSLASH, "1");
    }
    let target = Path::new(target);
    refuse_output_onto(target, in_use)?;
    if target.is_dir() {
        in_use::tell(wasi, in_use);
    }
    target::grant(wasi, target)
}
