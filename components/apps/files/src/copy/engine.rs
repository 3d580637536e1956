//! Copies trees, rescuing every file that can be read and reporting the rest.

use usbstack_storage::{Entry, EntryKind, Error, ErrorKind, Result};

use super::names::Names;
use super::progress::Progress;
use super::side::{Sink, Source};
use crate::args::Cp;
use crate::path::join;
use crate::report::Report;
use crate::walk::{Visited, check_depth, needs_recursion};

/// Where the sources go, by cp's rules: into the target if it is a folder, or else under its name.
pub struct Destination<'a, F> {
    folder: F,
    new_name: Option<&'a str>,
    /// The target, if it is no folder yet but ends in a slash, and so cannot name a file.
    missing_folder: Option<&'a str>,
    names: Names,
}

/// Splits a path as it was typed into its folder and its last name.
pub fn split_typed(path: &str) -> (&str, &str) {
    let path = path.trim_end_matches('/');
    let start = path.rfind('/').map_or(if path.starts_with("::") { 2 } else { 0 }, |slash| slash + 1);
    path.split_at(start)
}

impl<'a, F> Destination<'a, F> {
    pub fn find(sink: &impl Sink<Folder = F>, cp: &'a Cp) -> Result<Self> {
        let (parent, name) = split_typed(&cp.target);
        let find = |path| sink.find_folder(path).map_err(|error| error.context(&cp.target));
        let (folder, new_name) = match find(&cp.target)? {
            Some(folder) => (folder, None),
            None if cp.sources.len() == 1 => {
                (find(parent)?.ok_or_else(|| no_folder(parent.trim_end_matches('/')))?, Some(name))
            }
            None => return Err(no_folder(&cp.target)),
        };
        let missing_folder = (new_name.is_some() && cp.target.ends_with('/')).then_some(&*cp.target);
        Ok(Self { folder, new_name, missing_folder, names: Names::default() })
    }
}

fn no_folder(path: &str) -> Error {
    ErrorKind::NotFound.because("no such folder").context(path)
}

pub struct Copier<'a, K> {
    pub sink: &'a K,
    pub report: &'a Report,
    pub recursive: bool,
    pub progress: Progress,
}

/// One argument's walk.
struct Tree<'a, S> {
    source: &'a S,
    visited: Visited,
    depth: usize,
}

/// An entry to copy, and where it was found.
struct Item<'a, F> {
    parent: &'a F,
    entry: &'a Entry,
    later: &'a [Entry],
    path: &'a str,
}

impl<K: Sink> Copier<'_, K> {
    pub fn copy<S: Source>(&mut self, source: &S, path: &str, to: &mut Destination<K::Folder>) -> Result<()> {
        let found = source.find(path).and_then(|(parent, entry)| match entry.kind {
            EntryKind::Directory if !self.recursive => Err(needs_recursion()),
            _ => Ok((parent, entry)),
        });
        let Some((parent, entry)) = self.report.rescue(path, found)? else { return Ok(()) };
        if let (EntryKind::File, Some(target)) = (entry.kind, to.missing_folder) {
            return Err(no_folder(target));
        }
        let mut tree = Tree { source, visited: Visited::default(), depth: 0 };
        let item = Item { parent: &parent, entry: &entry, later: &[], path };
        let copied = match to.new_name {
            Some(name) => self.entry(&mut tree, &item, &to.folder, name),
            // The root and "folder/." have no name to go under, so what they hold is copied.
            None if entry.kind == EntryKind::Directory && matches!(split_typed(path).1, "" | "." | "..") => {
                let folder = source.enter(&parent, &entry, &mut tree.visited);
                folder.and_then(|folder| self.children(&mut tree, &folder, path, &to.folder, &mut to.names))
            }
            None => {
                let fits = self.take_name(&to.folder, &entry, &mut to.names);
                self.named(&mut tree, &item, &to.folder, fits, &mut to.names)
            }
        };
        if entry.kind == EntryKind::Directory {
            to.names.release_folders();
        }
        self.report.rescue(path, copied).map(drop)
    }

    fn take_name(&self, folder: &K::Folder, entry: &Entry, names: &mut Names) -> bool {
        self.sink.can_name(folder, &entry.name) && names.take(&entry.name, entry.kind)
    }

    /// Copies under the entry's own name if that `fits`, or else under a substitute.
    fn named<S: Source>(
        &mut self,
        tree: &mut Tree<S>,
        item: &Item<S::Folder>,
        into: &K::Folder,
        fits: bool,
        names: &mut Names,
    ) -> Result<()> {
        if fits {
            return self.entry(tree, item, into, &item.entry.name);
        }
        let name = names.substitute(&item.entry.name, |name| self.sink.has(into, name));
        self.entry(tree, item, into, &name)?;
        self.report.problem(format_args!("{}: its name is unsafe, too long or taken; copied as {name}", item.path));
        Ok(())
    }

    fn entry<S: Source>(
        &mut self,
        tree: &mut Tree<S>,
        item: &Item<S::Folder>,
        into: &K::Folder,
        name: &str,
    ) -> Result<()> {
        if item.entry.kind == EntryKind::File {
            return self.sink.write_file(into, name, item.entry, &mut |write| {
                tree.source.read(item.parent, item.entry, item.later, |bytes| {
                    write(bytes).map(|()| self.progress.advance(bytes.len()))
                })
            });
        }
        check_depth(tree.depth)?;
        let from = tree.source.enter(item.parent, item.entry, &mut tree.visited)?;
        let to = self.sink.make_folder(into, name)?;
        self.children(tree, &from, item.path, &to, &mut Names::default())?;
        self.sink.keep_times(&to, item.entry)
    }

    fn children<S: Source>(
        &mut self,
        tree: &mut Tree<S>,
        from: &S::Folder,
        path: &str,
        to: &K::Folder,
        names: &mut Names,
    ) -> Result<()> {
        let (entries, skipped) = tree.source.entries(from)?;
        self.report.skipped(path, skipped);
        // Good names are taken first, so that no substitute can displace one.
        let fits: Vec<_> = entries.iter().map(|entry| self.take_name(to, entry, names)).collect();
        for (index, entry) in entries.iter().enumerate() {
            let item = Item { parent: from, entry, later: &entries[index + 1..], path: &join(path, &entry.name) };
            tree.depth += 1;
            let copied = self.named(tree, &item, to, fits[index], names);
            tree.depth -= 1;
            self.report.rescue(item.path, copied)?;
        }
        Ok(())
    }
}
