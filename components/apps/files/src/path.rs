use std::fmt;

use crate::args::on_stick;

/// A shell leaves these as they are in a path on the stick, since it finds no such local file.
pub const WILDCARDS: [char; 3] = ['*', '?', '['];

/// A path on the stick, from its root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StickPath(Vec<String>);

impl StickPath {
    /// `::` is optional here, for the commands that only read.
    /// Few volumes let a name hold a backslash, so that separates too.
    pub fn parse(argument: &str) -> Self {
        Self::with_separators(argument, &['/', '\\'])
    }

    pub fn with_separators(argument: &str, separators: &[char]) -> Self {
        let mut names = Vec::new();
        for name in argument.strip_prefix("::").unwrap_or(argument).split(separators) {
            match name {
                "" | "." => {}
                ".." => drop(names.pop()),
                name => names.push(name.to_owned()),
            }
        }
        Self(names)
    }

    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// The path of a name in this folder.
    pub fn child(&self, name: &str) -> Self {
        Self([&self.0[..], &[name.into()]].concat())
    }

    /// The parent and the last name. `None` for the root.
    pub fn split(&self) -> Option<(Self, &str)> {
        self.0.split_last().map(|(name, parent)| (Self(parent.to_vec()), name.as_str()))
    }

    /// The path of its first `count` names.
    pub fn first(&self, count: usize) -> Option<Self> {
        self.0.get(..count).map(|names| Self(names.to_vec()))
    }
}

impl fmt::Display for StickPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "::/{}", self.0.join("/"))
    }
}

fn separators(path: &str) -> &'static [char] {
    if on_stick(path) { &['/', '\\'] } else { &['/'] }
}

/// Splits a path of either kind, as it was typed, into its folder and its last name.
pub fn split_typed(path: &str) -> (&str, &str) {
    let path = path.trim_end_matches(separators(path));
    path.split_at(path.rfind(separators(path)).map_or(if on_stick(path) { 2 } else { 0 }, |slash| slash + 1))
}

/// Such a path can only name a folder.
pub fn ends_in_separator(path: &str) -> bool {
    path.ends_with(separators(path))
}

/// A path for people, of any kind, with one more name.
pub fn join(folder: &str, name: &str) -> String {
    let separator = if folder.is_empty() || folder.ends_with('/') { "" } else { "/" };
    [folder, separator, name].concat()
}
