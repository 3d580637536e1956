//! What the first release, f0be1e8, made or accepted must keep working.
//!
//! `./justw test-compat` runs `command_lines`. `./justw test-released FOLDER` runs the rest on the release's files.

mod command_lines;
#[path = "../common/mod.rs"]
mod common;
mod components;
mod exercise;
mod stacks;
mod templates;
mod volumes;
mod wit;

use std::fs;
use std::path::{Path, PathBuf};

use crate::common::Folder;

/// What the release's `usbstack export` wrote, with `files-read-only.wasm` and `volumes/` beside it.
fn release() -> PathBuf {
    std::env::var_os("USBSTACK_RELEASED")
        .expect("USBSTACK_RELEASED is not set; run ./justw test-released FOLDER")
        .into()
}

/// Links the release into a test's folder, as `release`.
fn link_release(folder: &Path) {
    std::os::unix::fs::symlink(release(), folder.join("release")).unwrap();
}

/// A folder with `release`, and with `tree` on `exfat.img` and `fat.img`.
fn workplace() -> Folder {
    let folder = Folder::default().with_exfat().with_fat();
    link_release(folder.path());
    folder
}

/// The names, less the extension, of the files of this kind in one of the release's folders. There is at least one.
fn released_names(subfolder: &str, extension: &str) -> Vec<String> {
    let files = fs::read_dir(release().join(subfolder)).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = files.filter_map(|file| Some(file.to_str()?.strip_suffix(extension)?.to_owned())).collect();
    assert!(!names.is_empty(), "the release has no {subfolder}/*{extension}");
    names.sort();
    names
}

/// The flag that puts a released component in the place of today's.
fn dep(name: &str) -> String {
    format!("--dep usbstack:{name}=release/deps/usbstack/{name}.wasm")
}
