//! Where the sources go, by cp's rules: into the target if it is a folder, or else under its name.

use std::collections::HashSet;

use usbstack_storage::{Error, ErrorKind, Result};

use super::names::Names;
use super::side::Sink;
use crate::path::{ends_in_separator, split_typed};

pub struct Destination<'a, F> {
    pub folder: F,
    /// The folder's.
    pub path: &'a str,
    pub new_name: Option<&'a str>,
    /// The target, if it is no folder yet but ends in a slash, and so cannot name a file.
    pub missing_folder: Option<&'a str>,
    pub names: Names,
}

impl<'a, F> Destination<'a, F> {
    pub fn find(sink: &impl Sink<Folder = F>, target: &'a str, sources: usize) -> Result<Self> {
        let (parent, name) = split_typed(target);
        let find = |path| sink.find_folder(path).map_err(|error| error.context(target));
        let (folder, new_name) = match find(target)? {
            Some(folder) => (folder, None),
            None if sources <= 1 => (find(parent)?.ok_or_else(|| no_folder(parent.trim_end_matches('/')))?, Some(name)),
            None => return Err(no_folder(target)),
        };
        let missing_folder = (new_name.is_some() && ends_in_separator(target)).then_some(target);
        let path = if new_name.is_some() { parent } else { target };
        Ok(Self { folder, path, new_name, missing_folder, names: Names::default() })
    }
}

pub fn no_folder(path: &str) -> Error {
    ErrorKind::NotFound.because("no such folder").context(path)
}

/// The root and "folder/." have no name to go under, so what they hold is copied.
pub fn is_nameless(source: &str) -> bool {
    matches!(split_typed(source).1, "" | "." | "..")
}

/// Where, in the paths under a source, the part starts that is within the copy.
pub fn base_of(source: &str) -> usize {
    if is_nameless(source) { source.len() } else { split_typed(source).0.len() }
}

/// Whether the folders of two sources can land in one.
pub fn may_merge(sources: &[String]) -> bool {
    let mut names = HashSet::new();
    sources.len() > 1
        && sources.iter().any(|source| is_nameless(source) || !names.insert(split_typed(source).1.to_uppercase()))
}
