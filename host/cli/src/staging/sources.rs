//! Granting the local sources of a copy to the stick.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use serde_json::json;
use usbstack_files::args::{Cp, on_stick};
use usbstack_files::host;
use usbstack_runtime::wasmtime_wasi::{FsPerms, WasiCtxBuilder};

use super::{grant, guest_path, is_stdin, parent};

/// Each grant holds a descriptor. With those of the deepest walk, this stays within the usual limit of 1,024.
const MAX_GRANTS: usize = 512;
/// As deep as the application copies.
const MAX_DEPTH: usize = 256;
/// Further names that are not UTF-8 are reported by their folder alone.
const MAX_BAD_NAMES: usize = 10_000;

/// Grants each source folder, and the folder of each source file. One that cannot be opened costs only its sources.
pub fn grant_all(wasi: &mut WasiCtxBuilder, cp: &Cp) {
    let (mut folders, mut bad_names) = (BTreeSet::new(), Vec::new());
    for source in
        cp.sources.iter().filter(|source| !source.is_empty() && !on_stick(source) && !is_stdin(source)).map(Path::new)
    {
        let is_folder = source.is_dir();
        let folder = if is_folder { source } else { parent(source) };
        folders.insert(folder.components().filter(|part| *part != Component::CurDir).collect());
        if is_folder && cp.recursive {
            find_bad_names(source, 0, &mut bad_names);
        }
    }
    let mut refused = Vec::new();
    for folder in merged(folders) {
        if let Err(error) = grant(wasi, or_dot(&folder), or_dot(&folder), FsPerms::ReadOnly) {
            refused.push((guest_path(&folder), cause(&error)));
        }
    }
    wasi.env(host::NOT_GRANTED, json!(refused).to_string()).env(host::NOT_UTF8, json!(bad_names).to_string());
}

fn or_dot(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

/// In the application's words, where it has some.
fn cause(error: &anyhow::Error) -> String {
    match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::NotFound) => "no such file or folder".into(),
        Some(io::ErrorKind::NotADirectory) => "a part of its path is not a folder".into(),
        _ => format!("cannot open its folder: {error}"),
    }
}

/// While there are too many folders, the largest group in the deepest place gives way to the folder that holds it.
fn merged(mut folders: BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    let deepest = folders.iter().map(|folder| folder.components().count()).max().unwrap_or(0);
    for depth in (0..deepest).rev() {
        if folders.len() <= MAX_GRANTS {
            break;
        }
        let mut groups = BTreeMap::<PathBuf, Vec<_>>::new();
        for folder in folders.iter().filter(|folder| folder.components().count() > depth) {
            groups.entry(folder.components().take(depth).collect()).or_default().push(folder.clone());
        }
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_key(|(_, members)| members.len());
        while folders.len() > MAX_GRANTS
            && let Some((holder, mut members)) = groups.pop()
        {
            members.retain(|member| lies_within(member, &holder));
            if members.len() > 1 {
                members.iter().for_each(|member| _ = folders.remove(member));
                folders.insert(holder);
            }
        }
    }
    folders
}

/// Whether the way from `holder` passes no link and no "..", either of which could lead out of the grant.
fn lies_within(folder: &Path, holder: &Path) -> bool {
    let is_plain = |step: &Path| step.file_name().is_some() && !step.is_symlink();
    folder.ancestors().take_while(|step| *step != holder).all(is_plain)
}

/// WASI says that a folder has a name which is not UTF-8, but not which. This finds each, with its folder.
fn find_bad_names(folder: &Path, depth: usize, found: &mut Vec<(String, String)>) {
    let mut subfolders = Vec::new();
    // What cannot be listed here, the application reports.
    for entry in fs::read_dir(folder).into_iter().flatten().map_while(Result::ok) {
        match entry.file_name().into_string() {
            Err(name) if found.len() < MAX_BAD_NAMES => found.push((guest_path(folder), format!("{name:?}"))),
            Ok(_) if depth < MAX_DEPTH && entry.file_type().is_ok_and(|kind| kind.is_dir()) => {
                subfolders.push(entry.path());
            }
            _ => {}
        }
    }
    subfolders.iter().for_each(|subfolder| find_bad_names(subfolder, depth + 1, found));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_as_many_folders_are_merged_as_need_be() {
        let numbered =
            |holder: &'static str, count| (0..count).map(move |number| PathBuf::from(format!("{holder}/{number}")));
        let others: BTreeSet<_> =
            numbered("few/deep", 3).chain(numbered("/elsewhere", 2)).chain(numbered("../up", 2)).collect();
        let granted = merged(others.iter().cloned().chain(numbered("many/deep", 8000)).collect());
        assert_eq!(granted, others.iter().cloned().chain(["many/deep".into()]).collect());
        assert_eq!(merged(numbered("many", MAX_GRANTS).collect()).len(), MAX_GRANTS);
    }
}
