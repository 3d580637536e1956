//! Copies trees, rescuing every file that can be read and reporting the rest.

use usbstack_app::{complain, printable};
use usbstack_storage::{Entry, EntryKind, Result};

use super::destination::{Destination, is_nameless, no_folder};
use super::names::{Flaw, Names};
use super::side::{Sink, Source};
use crate::path::join;
use crate::progress::Progress;
use crate::report::Report;
use crate::walk::{Visited, check_depth, needs_recursion};

pub struct Copier<'a, K> {
    pub sink: &'a K,
    pub report: &'a Report,
    pub recursive: bool,
    /// A later source may land in a folder that is done, so the names in each must be remembered.
    pub may_merge: bool,
    pub progress: &'a mut Progress,
}

/// One argument's walk.
struct Tree<'a, S> {
    source: &'a S,
    argument: usize,
    visited: Visited,
    depth: usize,
}

/// An entry to copy, and where it was found.
struct Item<'a, F> {
    parent: &'a F,
    entry: &'a Entry,
    path: &'a str,
}

impl<K: Sink> Copier<'_, K> {
    /// Copies the source at `path`, which is the argument with this number.
    pub fn copy<S: Source>(
        &mut self,
        source: &S,
        (argument, path): (usize, &str),
        to: &mut Destination<K::Folder>,
    ) -> Result<()> {
        let found = source.find(path).and_then(|(parent, entry)| match entry.kind {
            EntryKind::Directory if !self.recursive => Err(needs_recursion()),
            _ => Ok((parent, entry)),
        });
        let Some((parent, entry)) = self.report.rescue(path, found)? else { return Ok(()) };
        if let (EntryKind::File, Some(target)) = (entry.kind, to.missing_folder) {
            return Err(no_folder(target));
        }
        let mut tree = Tree { source, argument, visited: Visited::default(), depth: 0 };
        let item = Item { parent: &parent, entry: &entry, path };
        let copied = match to.new_name {
            Some(name) => self.entry(&mut tree, &item, &to.folder, name, &mut to.names),
            None if entry.kind == EntryKind::Directory && is_nameless(path) => {
                let folder = source.enter(&parent, &entry, &mut tree.visited);
                folder.and_then(|folder| self.children(&mut tree, &folder, path, &to.folder, &mut to.names))
            }
            None => {
                let flaw = self.take_name(&to.folder, &entry, argument, &mut to.names);
                self.named(&mut tree, &item, &to.folder, flaw, &mut to.names)
            }
        };
        self.conclude(path, copied)
    }

    /// Reports how an entry fared, and lets the sink secure what is finished.
    fn conclude(&self, path: &str, copied: Result<()>) -> Result<()> {
        let failure = copied.as_ref().err().map(|error| error.kind);
        self.report.rescue(path, copied)?;
        self.sink.checkpoint(failure)
    }

    fn take_name(&self, folder: &K::Folder, entry: &Entry, argument: usize, names: &mut Names) -> Option<Flaw> {
        let flaw = self.sink.flaw(folder, &entry.name);
        flaw.or_else(|| (!names.take(&entry.name, entry.kind, argument)).then_some(Flaw::Taken))
    }

    /// Copies under the entry's own name, or under a substitute if that has a flaw.
    fn named<S: Source>(
        &mut self,
        tree: &mut Tree<S>,
        item: &Item<S::Folder>,
        into: &K::Folder,
        flaw: Option<Flaw>,
        names: &mut Names,
    ) -> Result<()> {
        let (path, own_name) = (item.path, &item.entry.name);
        let Some(flaw) = flaw else {
            self.entry(tree, item, into, own_name, names)?;
            if printable(own_name) != **own_name {
                complain(format_args!("warning: {path}: copied, but its name has a character that disguises it"));
            }
            return Ok(());
        };
        let name = names.substitute(own_name, |name| self.sink.has(into, name));
        self.entry(tree, item, into, &name, names)?;
        self.report.problem(format_args!("{path}: {flaw}; copied as {name}"));
        Ok(())
    }

    /// `names` are those of `into`.
    fn entry<S: Source>(
        &mut self,
        tree: &mut Tree<S>,
        item: &Item<S::Folder>,
        into: &K::Folder,
        name: &str,
        names: &mut Names,
    ) -> Result<()> {
        if item.entry.kind == EntryKind::File {
            return self.file(tree.source, item, into, name);
        }
        check_depth(tree.depth)?;
        let from = tree.source.enter(item.parent, item.entry, &mut tree.visited)?;
        let to = self.sink.make_folder(into, name)?;
        let remembered = if self.may_merge { names.inside(name) } else { None };
        self.children(tree, &from, item.path, &to, remembered.unwrap_or(&mut Names::default()))?;
        self.sink.keep_times(&to, item.entry)
    }

    fn file<S: Source>(&mut self, source: &S, item: &Item<S::Folder>, into: &K::Folder, name: &str) -> Result<()> {
        source.check_file(item.parent, item.entry)?;
        self.progress.begin_file(item.path);
        self.sink.write_file(into, name, item.entry, &mut |write| {
            source.read(item.parent, item.entry, |bytes| write(bytes).map(|()| self.progress.advance(bytes.len())))
        })?;
        self.progress.finish_file();
        self.sink.finished(item.path);
        Ok(())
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
        let flaws: Vec<_> = entries.iter().map(|entry| self.take_name(to, entry, tree.argument, names)).collect();
        for (index, entry) in entries.iter().enumerate() {
            let item = Item { parent: from, entry, path: &join(path, &entry.name) };
            tree.depth += 1;
            let copied = self.named(tree, &item, to, flaws[index], names);
            tree.depth -= 1;
            self.conclude(item.path, copied)?;
        }
        Ok(())
    }
}
