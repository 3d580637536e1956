//! Walking a tree that may be hostile.

use std::collections::HashSet;

use usbstack_storage::{Entry, EntryId, EntryKind, Error, ErrorKind, FileSystem, Result};

use crate::lookahead::Listed;
use crate::path::join;
use crate::stick::Stick;

/// How deep folders may nest below the start of a walk.
pub const MAX_DEPTH: usize = 256;

pub fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(ErrorKind::Limit.because(format!("folders nest more than {MAX_DEPTH} deep")));
    }
    Ok(())
}

/// The folders that a walk has entered. Loops and cross-links would otherwise make it endless.
#[derive(Default)]
pub struct Visited(HashSet<EntryId>);

impl Visited {
    pub fn enter(&mut self, folder: EntryId) -> Result<()> {
        if !self.0.insert(folder) {
            return Err(ErrorKind::Damaged.because("the volume is damaged: this folder is reached twice"));
        }
        Ok(())
    }
}

/// Visits each folder from `top` down, with its path and the entries that `list` gives, sorted by name.
pub fn walk<F: FileSystem>(
    stick: &Stick<F>,
    top: EntryId,
    path: String,
    list: impl Fn(EntryId) -> Result<Listed>,
    mut visit: impl FnMut(&str, &[Entry]) -> Result<()>,
) -> Result<()> {
    let (mut pending, mut visited) = (vec![(top, path, 0)], Visited::default());
    while let Some((folder, path, depth)) = pending.pop() {
        if stick.report.rescue(&path, check_depth(depth).and_then(|()| visited.enter(folder)))?.is_none() {
            continue;
        }
        let entries = sorted(stick.reported(list(folder), &path)?);
        visit(&path, &entries)?;
        let folders = entries.iter().rev().filter(|entry| entry.kind == EntryKind::Directory);
        pending.extend(folders.map(|entry| (entry.id, join(&path, &entry.name), depth + 1)));
    }
    Ok(())
}

pub fn sorted(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_unstable_by(|a, b| (&a.name, a.id).cmp(&(&b.name, b.id)));
    entries
}

/// The order in which [`walk`] comes to a folder's entries.
pub fn files_first(entries: &mut [Entry]) {
    let is_folder = |entry: &Entry| entry.kind == EntryKind::Directory;
    entries.sort_unstable_by(|a, b| (is_folder(a), &a.name, a.id).cmp(&(is_folder(b), &b.name, b.id)));
}

/// The refusal of a folder by a command that takes one with `-r`.
pub fn needs_recursion() -> Error {
    ErrorKind::IsADirectory.because("is a folder; use -r")
}
