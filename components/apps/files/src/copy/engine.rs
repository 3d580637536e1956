//! Copies trees, rescuing every file that can be read and reporting the rest.

use bytesize::ByteSize;
use usbstack_app::{complain, printable};
use usbstack_storage::names::Details;
use usbstack_storage::{Entry, EntryKind, Error, ErrorKind, Result};

use super::destination::{Destination, base_of, is_nameless, no_folder};
use super::ledger::Ledger;
use super::links::{Made, Site};
use super::manifest::Outcome;
use super::names::{Flaw, Names, SALVAGED, SUSPECT, spelled_out};
use super::side::{Sink, Source, Take};
use super::update::{is_copy_of, is_up_to_date};
use crate::args::{Cp, on_stick};
use crate::filters::Verdict;
use crate::links::is_plain;
use crate::path::join;
use crate::report::Report;
use crate::time::Zone;
use crate::walk::{Visited, check_depth, needs_recursion};

pub struct Copier<'a, 'l, K> {
    pub sink: &'a K,
    pub cp: &'a Cp,
    pub zone: &'a Zone,
    pub report: &'a Report,
    /// A later source may land in a folder that is done, so the names in each must be remembered.
    pub may_merge: bool,
    pub ledger: &'l mut Ledger<'a, K>,
    pub links: Vec<Made>,
}

/// One argument's walk.
struct Tree<'a, S> {
    source: &'a S,
    argument: usize,
    /// See [`base_of`].
    base: usize,
    visited: Visited,
    depth: usize,
    /// See [`Site::top`].
    top: Option<String>,
}

/// An entry to copy, and where it was found.
struct Item<'a, F> {
    parent: &'a F,
    entry: &'a Entry,
    details: Option<&'a Details>,
    path: &'a str,
    verdict: Verdict,
}

/// A folder of the target.
struct Place<'a, F> {
    folder: &'a F,
    path: &'a str,
    names: &'a mut Names,
}

impl<K: Sink> Copier<'_, '_, K> {
    /// Copies the source at `path`, which is the argument with this number.
    pub fn copy<S: Source>(
        &mut self,
        source: &S,
        (argument, path): (usize, &str),
        to: &mut Destination<K::Folder>,
    ) -> Result<()> {
        let Some((parent, entry)) = self.report.rescue(path, source.find(path))? else { return Ok(()) };
        let (filters, base) = (&self.cp.filters, base_of(path));
        let verdict = filters.judge(path, base, entry.kind, filters.at_top());
        match (entry.kind, to.missing_folder) {
            _ if verdict == Verdict::Leave => return Ok(()),
            (EntryKind::Directory, _) if !self.cp.recursive => return self.conclude(path, Err(needs_recursion())),
            (EntryKind::File, Some(target)) => return Err(no_folder(target)),
            _ => {}
        }
        let Some(details) = self.report.rescue(path, source.details(std::slice::from_ref(&entry)))? else {
            return Ok(());
        };
        let top = to.new_name.is_none().then(|| to.path.into());
        let mut tree = Tree { source, argument, base, visited: Visited::default(), depth: 0, top };
        let item = Item { parent: &parent, entry: &entry, details: details.get(&entry.id), path, verdict };
        let mut into = Place { folder: &to.folder, path: to.path, names: &mut to.names };
        let copied = match to.new_name {
            Some(name) => self.entry(&mut tree, &item, &mut into, name),
            None if entry.kind == EntryKind::Directory && is_nameless(path) => {
                let folder = source.enter(&parent, &entry, &mut tree.visited);
                folder.and_then(|folder| self.children(&mut tree, &item, &folder, &mut into))
            }
            None => {
                let flaw = self.take_name(&tree, &mut into, &entry, item.details);
                self.named(&mut tree, &item, &mut into, flaw)
            }
        };
        self.conclude(path, copied)
    }

    /// Reports how an entry fared, and lets the sink secure what is finished.
    fn conclude(&mut self, path: &str, copied: Result<()>) -> Result<()> {
        let failure = copied.as_ref().err().map(|error| error.kind);
        self.report.rescue(path, copied)?;
        self.sink.checkpoint(failure)?;
        self.ledger.checkpoint()
    }

    fn take_name(
        &self,
        tree: &Tree<impl Source>,
        into: &mut Place<K::Folder>,
        entry: &Entry,
        details: Option<&Details>,
    ) -> Option<Flaw> {
        if tree.source.has_case_twins() {
            into.names.note_case(&entry.name);
        }
        let not_text = details.and_then(|details| details.stored_name.as_ref()).map(|_| Flaw::NotText);
        let flaw = not_text.or_else(|| self.sink.flaw(into.folder, &entry.name));
        flaw.or_else(|| (!into.names.take(&entry.name, entry.kind, tree.argument)).then_some(Flaw::Taken))
    }

    fn may_keep(&self) -> bool {
        self.cp.no_clobber || self.cp.update
    }

    /// Whether `-n` or `-u` keeps what the target has under `name`, in place of a copy of `entry`.
    pub fn keeps(&self, folder: &K::Folder, name: &str, entry: &Entry) -> bool {
        let is_kept = |old| self.cp.no_clobber || is_up_to_date(self.zone, &old, entry);
        self.may_keep() && entry.kind == EntryKind::File && self.sink.file(folder, name).is_some_and(is_kept)
    }

    /// Copies under the entry's own name, or under a substitute if that has a flaw.
    fn named<S: Source>(
        &mut self,
        tree: &mut Tree<S>,
        item: &Item<S::Folder>,
        into: &mut Place<K::Folder>,
        flaw: Option<Flaw>,
    ) -> Result<()> {
        let (path, own_name) = (item.path, &item.entry.name);
        let is_alias = |name: &str| self.sink.has_aliases() && self.sink.has_twin(into.folder, name);
        let twin = || match tree.source.has_case_twins() && into.names.has_twin(own_name) {
            true => self.sink.has_twin(into.folder, own_name).then_some(Flaw::Case),
            false => is_alias(own_name).then_some(Flaw::Alias),
        };
        let Some(flaw) = flaw.or_else(twin) else {
            self.entry(tree, item, into, own_name)?;
            if printable(own_name) != **own_name {
                complain(format_args!("warning: {path}: copied, but its name has a character that disguises it"));
            }
            return Ok(());
        };
        // A second run must find the substitute of the first.
        let is_ours = |name: &str| {
            self.may_keep()
                && !is_alias(name)
                && match self.sink.file(into.folder, name) {
                    Some(old) => item.entry.kind == EntryKind::File && is_copy_of(self.zone, &old, item.entry),
                    None => item.entry.kind == EntryKind::Directory,
                }
        };
        let spelled = item.details.and_then(|details| details.stored_name.as_deref()).map(spelled_out);
        if self.sink.has_aliases() {
            into.names.number_by(spelled.as_deref().unwrap_or(own_name));
        }
        let name = match spelled {
            Some(name)
                if self.sink.flaw(into.folder, &name).is_none()
                    && !is_alias(&name)
                    && into.names.take(&name, item.entry.kind, tree.argument) =>
            {
                name
            }
            other => into.names.substitute(&self.sink.mended(other.as_deref().unwrap_or(own_name)), |name| {
                self.sink.has(into.folder, name) && !is_ours(name)
            }),
        };
        let done = if self.keeps(into.folder, &name, item.entry) { "the target has it" } else { "copied" };
        self.entry(tree, item, into, &name)?;
        self.report.problem_at(path, ErrorKind::InvalidName.because(format!("{flaw}; {done} as {name}")));
        Ok(())
    }

    fn entry<S: Source>(
        &mut self,
        tree: &mut Tree<S>,
        item: &Item<S::Folder>,
        into: &mut Place<K::Folder>,
        name: &str,
    ) -> Result<()> {
        self.point_out_streams(item.path, item.details.map_or(&[], |details| &details.streams))?;
        match (item.entry.kind, item.details.filter(|details| !is_plain(details))) {
            (EntryKind::Directory, _) => {}
            (EntryKind::File, None) => return self.file(tree.source, item, into, name),
            (EntryKind::File, Some(details)) => {
                let site = Site { folder: into.folder, path: into.path, name, top: tree.top.as_deref() };
                return self.link((item.path, item.entry), details, &site);
            }
        }
        check_depth(tree.depth)?;
        let from = tree.source.enter(item.parent, item.entry, &mut tree.visited)?;
        let is_new = (self.cp.verbose || item.verdict == Verdict::Search) && !self.sink.has(into.folder, name);
        let (folder, path, files) =
            (self.sink.make_folder(into.folder, name)?, join(into.path, name), self.ledger.files());
        if tree.depth == 0 {
            tree.top = Some(path.clone());
        }
        if is_new && item.verdict == Verdict::Take {
            self.ledger.tell_copied(item.path, &path);
        }
        let (remembered, mut fresh) = (if self.may_merge { into.names.inside(name) } else { None }, Names::default());
        self.children(
            tree,
            item,
            &from,
            &mut Place { folder: &folder, path: &path, names: remembered.unwrap_or(&mut fresh) },
        )?;
        let is_needless = is_new && item.verdict == Verdict::Search && tree.depth > 0 && self.ledger.files() == files;
        // It stays if it holds a folder that was asked for.
        if is_needless && self.sink.remove_empty_folder(into.folder, name).is_ok() {
            return Ok(());
        }
        self.sink.keep_times(&folder, (item.path, item.entry))
    }

    fn file<S: Source>(
        &mut self,
        source: &S,
        item: &Item<S::Folder>,
        into: &mut Place<K::Folder>,
        name: &str,
    ) -> Result<()> {
        let Item { path, entry, .. } = *item;
        if self.keeps(into.folder, name, entry) && (self.cp.no_clobber || !self.sink.is_special(into.folder, name)) {
            return self.ledger.end_file(path, entry, (into.path, name), &Outcome::Skipped);
        }
        // A copy that is not a true one has its outcome, and a marked name.
        let (sink, mut flawed) = (self.sink, None::<(Result<u64>, String)>);
        let written = source.check_file(item.parent, entry).and_then(|()| {
            self.ledger.begin_file(path)?;
            sink.write_file(into.folder, name, (path, entry), &mut |write| {
                let mut missing = Ok(self.fill(source, item, write)?);
                if missing == Ok(0) && self.cp.verify && on_stick(path) && sink.file(into.folder, name).is_some() {
                    missing = self.ledger.check_source(entry).map(|()| 0);
                }
                if missing == Ok(0) {
                    return Ok(None);
                }
                let mark = if missing.is_ok() { SALVAGED } else { SUSPECT };
                let name = into.names.with_mark(name, mark, |name| sink.has(into.folder, name));
                Ok(Some(flawed.insert((missing, name)).1.clone()))
            })
        });
        let (missing, name) = match (written, flawed) {
            (Err(error), _) => (Err(error), name.into()),
            (Ok(()), None) => (Ok(0), name.into()),
            (Ok(()), Some((missing, other))) => {
                let keep_old =
                    |error: Error| error.kind.because(format!("{error}; {name} is kept, and the copy is {other}"));
                (missing.map_err(keep_old), other)
            }
        };
        let outcome = match &missing {
            Ok(0) => Outcome::Copied,
            Ok(missing) => Outcome::Salvaged(*missing),
            Err(error) => Outcome::Failed(error),
        };
        if missing.is_ok() {
            sink.finished(path);
        }
        let recorded = self.ledger.end_file(path, entry, (into.path, &name), &outcome);
        if let Outcome::Salvaged(missing) = outcome {
            let cause = format!("{} could not be read; copied as {name}, with zeros there", ByteSize(missing));
            self.report.problem_at(path, ErrorKind::Device.because(cause));
        }
        missing.and(recorded)
    }

    /// Passes a file's bytes to `write`, and gives how many of them are zeros in place of bad sectors.
    fn fill<S: Source>(&mut self, source: &S, item: &Item<S::Folder>, write: Take) -> Result<u64> {
        let (mut offset, mut is_sink_sound) = (0, true);
        let mut take = |bytes: &[u8]| write(bytes).and_then(|()| self.ledger.wrote(bytes));
        let read = source.read(item.parent, item.entry, |bytes| {
            take(bytes).map(|()| offset += bytes.len() as u64).inspect_err(|_| is_sink_sound = false)
        });
        match read {
            Err(error) if self.cp.salvage && is_sink_sound && error.kind == ErrorKind::Device => {
                source.salvage(item.entry, offset, &mut take).unwrap_or(Err(error))
            }
            read => read.map(|()| 0),
        }
    }

    /// Copies what `folder`, which is open as `from`, holds.
    fn children<S: Source>(
        &mut self,
        tree: &mut Tree<S>,
        folder: &Item<S::Folder>,
        from: &S::Folder,
        into: &mut Place<K::Folder>,
    ) -> Result<()> {
        let (entries, skipped) = tree.source.entries(from)?;
        self.report.skipped(folder.path, skipped);
        let (filters, details) = (&self.cp.filters, tree.source.details(&entries)?);
        // Good names are taken first, so that no substitute can displace one.
        let plans = Vec::from_iter(entries.iter().map(|entry| {
            let verdict = match filters.is_empty() {
                true => Verdict::Take,
                false => filters.judge(&join(folder.path, &entry.name), tree.base, entry.kind, folder.verdict),
            };
            (verdict != Verdict::Leave).then(|| (verdict, self.take_name(tree, into, entry, details.get(&entry.id))))
        }));
        if !filters.is_empty() || self.may_keep() {
            let is_read = |(entry, plan): (&Entry, &Option<(_, Option<Flaw>)>)| {
                plan.is_some_and(|(_, flaw)| flaw.is_some() || !self.keeps(into.folder, &entry.name, entry))
            };
            tree.source.select(&Vec::from_iter(entries.iter().zip(&plans).map(is_read)));
        }
        for (entry, plan) in entries.iter().zip(plans) {
            let Some((verdict, flaw)) = plan else { continue };
            let item = Item {
                parent: from,
                entry,
                details: details.get(&entry.id),
                path: &join(folder.path, &entry.name),
                verdict,
            };
            tree.depth += 1;
            let copied = self.named(tree, &item, into, flaw);
            tree.depth -= 1;
            self.conclude(item.path, copied)?;
        }
        Ok(())
    }
}
