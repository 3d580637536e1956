//! The stick, as a side of a copy.

use std::cell::RefCell;
use std::collections::HashSet;

use usbstack_app::is_same_text;
use usbstack_storage::names::Features;
use usbstack_storage::{Entry, EntryId, EntryKind, Error, ErrorKind, FileSystem, Result, Times};

use super::names::{Flaw, create_partial};
use super::side::{Fill, ReadCopy, Sink, Source, Take};
use crate::edit::case_clash;
use crate::links::DetailsById;
use crate::path::StickPath;
use crate::stick::{Stick, absent_as_none};
use crate::time::Zone;
use crate::walk::Visited;

pub struct StickSide<'a, F> {
    stick: &'a Stick<'a, F>,
    zone: &'a Zone,
    reopen: Option<&'a dyn Fn(bool) -> Result<F>>,
    /// The source folders. Writing in one could replace a file before it is read.
    read_from: RefCell<HashSet<EntryId>>,
}

impl<'a, F: FileSystem> StickSide<'a, F> {
    pub fn new(stick: &'a Stick<'a, F>, zone: &'a Zone) -> Self {
        Self { stick, zone, reopen: None, read_from: RefCell::default() }
    }

    /// Copies are read back through a volume that `open` opens anew, so that its tables come from the medium too.
    pub fn reopened_by(self, open: &'a dyn Fn(bool) -> Result<F>) -> Self {
        Self { reopen: Some(open), ..self }
    }

    /// Whether `inner` is `outer`, or lies inside it.
    pub fn encloses(&self, outer: &str, inner: &str) -> Result<bool> {
        let (outer, inner) = (StickPath::parse(outer), StickPath::parse(inner));
        let Some(ancestor) = inner.first(outer.names().len()) else { return Ok(false) };
        let id = |path| absent_as_none(self.stick.resolve(path)).map(|found| found.map(|entry| entry.id));
        let outer = id(&outer)?;
        Ok(outer.is_some() && outer == id(&ancestor)?)
    }

    /// What already has exactly this name, if it is of the right kind.
    fn existing(&self, folder: &Entry, name: &str, kind: EntryKind) -> Result<Option<Entry>> {
        match self.stick.lookup(folder, name)? {
            Some(other) if !is_same_text(&other.name, name) => Err(case_clash(&other, name)),
            Some(other) if other.kind != kind => {
                Err(ErrorKind::Exists.because("a file and a folder cannot replace each other"))
            }
            found => Ok(found),
        }
    }

    fn fill(&self, file: &Entry, like: &Entry, fill: Fill) -> Result<Option<String>> {
        self.stick.volume().set_size(file.id, like.size)?;
        let mut offset = 0;
        let other_name = fill(&mut |bytes| {
            if self.stick.commits().is_due(bytes.len() as u64) {
                // A flush would first fill the rest of this file with zeros.
                self.stick.volume().set_size(file.id, offset)?;
                self.stick.commit()?;
                self.stick.volume().set_size(file.id, like.size.max(offset))?;
            }
            self.stick.volume().write_bytes(file.id, offset, bytes)?;
            self.stick.commits().wrote(bytes.len());
            offset += bytes.len() as u64;
            Ok(())
        })?;
        // The source can have shrunk since it was listed.
        if offset < like.size {
            self.stick.volume().set_size(file.id, offset)?;
        }
        Ok(other_name)
    }
}

impl<F: FileSystem> Source for StickSide<'_, F> {
    type Folder = Entry;

    fn find(&self, argument: &str) -> Result<(Entry, Entry)> {
        self.stick.begin_walk(|_| {});
        Ok((self.stick.root(), self.stick.resolve(&self.stick.path(argument))?))
    }

    fn enter(&self, _: &Entry, folder: &Entry, visited: &mut Visited) -> Result<Entry> {
        self.read_from.borrow_mut().insert(folder.id);
        visited.enter(folder.id).map(|()| folder.clone())
    }

    fn entries(&self, folder: &Entry) -> Result<(Vec<Entry>, Vec<Error>)> {
        self.stick.enter(folder.id)
    }

    fn details(&self, entries: &[Entry]) -> Result<DetailsById> {
        self.stick.details(entries)
    }

    fn has_case_twins(&self) -> bool {
        self.stick.features.contains(Features::CASE_SENSITIVE)
    }

    fn read(&self, _: &Entry, file: &Entry, take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.stick.read(file, take)
    }

    fn select(&self, wanted: &[bool]) {
        self.stick.select(wanted);
    }

    fn salvage(&self, file: &Entry, offset: u64, take: Take) -> Option<Result<u64>> {
        Some(self.stick.salvage(file, offset, take))
    }
}

impl<F: FileSystem> Sink for StickSide<'_, F> {
    type Folder = Entry;

    fn find_folder(&self, argument: &str) -> Result<Option<Entry>> {
        let found = absent_as_none(self.stick.resolve(&StickPath::parse(argument)))?;
        Ok(found.filter(|entry| entry.kind == EntryKind::Directory))
    }

    /// The volume refuses what it forbids, and says why.
    fn flaw(&self, _: &Entry, _: &str) -> Option<Flaw> {
        None
    }

    fn has(&self, folder: &Entry, name: &str) -> bool {
        matches!(self.stick.lookup(folder, name), Ok(Some(_)))
    }

    fn has_twin(&self, folder: &Entry, name: &str) -> bool {
        matches!(self.stick.lookup(folder, name), Ok(Some(other)) if other.name != name)
    }

    fn file(&self, folder: &Entry, name: &str) -> Option<Entry> {
        self.existing(folder, name, EntryKind::File).ok()?
    }

    fn remove_empty_folder(&self, parent: &Entry, name: &str) -> Result<()> {
        self.existing(parent, name, EntryKind::Directory)?
            .map_or(Ok(()), |folder| self.stick.volume().remove(folder.id))
    }

    fn rename(&self, folder: &Entry, name: &str, new_name: &str) -> Result<()> {
        let file = self.stick.volume().lookup(folder.id, name)?;
        self.stick.volume().rename(file.id, folder.id, new_name, false).map(drop)
    }

    fn read_back(&self, work: &mut dyn FnMut(ReadCopy) -> Result<()>) -> Result<()> {
        let fresh =
            self.reopen.map(|open| open(false)).transpose()?.map(|volume| Stick::new(volume, self.stick.report));
        let stick = fresh.as_ref().unwrap_or(self.stick);
        work(&|path, take| stick.read(&stick.resolve(&StickPath::parse(path))?, take))
    }

    fn needs_flush(&self) -> bool {
        true
    }

    fn flush(&self) -> Result<()> {
        self.stick.commit()
    }

    fn finish(&self) -> bool {
        self.stick.finish()
    }

    fn in_doubt(&self, known: usize) -> Vec<String> {
        self.stick.commits().in_doubt()[known..].into()
    }

    fn make_folder(&self, parent: &Entry, name: &str) -> Result<Entry> {
        match self.existing(parent, name, EntryKind::Directory)? {
            Some(folder) if self.read_from.borrow().contains(&folder.id) => {
                Err(ErrorKind::InvalidArgument.because("its copy would land in a folder that is being copied"))
            }
            Some(folder) => Ok(folder),
            None => self.stick.volume().create(parent.id, name, EntryKind::Directory, self.zone.now()),
        }
    }

    fn keep_times(&self, folder: &Entry, (_, like): (&str, &Entry)) -> Result<()> {
        self.stick.volume().set_times(folder.id, Times { created: None, ..like.times })
    }

    fn write_file(&self, folder: &Entry, name: &str, (_, like): (&str, &Entry), fill: Fill) -> Result<()> {
        self.existing(folder, name, EntryKind::File)?;
        if self.stick.commits().is_due(like.size) {
            self.stick.commit()?;
        }
        let times = Times { created: self.zone.now().created, ..like.times };
        let create = |partial: &str| self.stick.volume().create(folder.id, partial, EntryKind::File, times);
        let (_, partial) = create_partial(name, create)?;
        let filled = self.fill(&partial, like, fill);
        let named = filled.and_then(|other| {
            self.stick.volume().rename(partial.id, folder.id, other.as_deref().unwrap_or(name), true)
        });
        // The first failure is the one to report.
        named.map(drop).inspect_err(|_| _ = self.stick.volume().remove(partial.id))
    }

    fn finished(&self, path: &str) {
        self.stick.commits().finished(path);
    }

    /// A stick that has failed once may soon fail for good. The flush also shows whether it still takes writes.
    fn checkpoint(&self, failure: Option<ErrorKind>) -> Result<()> {
        let stick_failed = matches!(failure, Some(ErrorKind::Device | ErrorKind::Protocol | ErrorKind::Stall));
        if stick_failed || self.stick.commits().is_due(0) { self.stick.commit() } else { Ok(()) }
    }
}
