use std::cell::{RefCell, RefMut};

use usbstack_app::complain;
use usbstack_storage::names::Features;
use usbstack_storage::{Attributes, Entry, EntryId, EntryKind, ErrorKind, FileSystem, Form, Result, Times};

use crate::commit::Commits;
use crate::links::what_it_is;
use crate::lookahead::Listed;
use crate::path::{StickPath, WILDCARDS};
use crate::reader::{self, CHUNK, Reader, ends_early};
use crate::report::{Report, ends_the_command};
use crate::salvage::read_around_faults;

const SECTOR: u32 = 512;

/// The open volume. A copy within it reads and writes in turn, so it is shared.
pub struct Stick<'a, F> {
    volume: RefCell<F>,
    reader: RefCell<Reader>,
    commits: RefCell<Commits>,
    pub features: Features,
    pub report: &'a Report,
}

impl<'a, F: FileSystem> Stick<'a, F> {
    pub fn new(volume: F, report: &'a Report) -> Self {
        let reader = Reader::new(Form::Held, |_| {}).into();
        Self {
            features: volume.name_features(),
            volume: RefCell::new(volume),
            reader,
            commits: RefCell::default(),
            report,
        }
    }

    pub fn volume(&self) -> RefMut<'_, F> {
        self.volume.borrow_mut()
    }

    pub fn commits(&self) -> RefMut<'_, Commits> {
        self.commits.borrow_mut()
    }

    /// Flushes in the middle of a copy. An error ends the command.
    pub fn commit(&self) -> Result<()> {
        let flushed = self.volume().flush();
        match flushed {
            Ok(()) => self.commits().flushed(),
            Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
            Err(error) => {
                self.commits().flush_failed();
                let error = error.context("cannot flush");
                if ends_the_command(&error) || self.volume().flush().is_err() {
                    return Err(self.report.fatal(error));
                }
                self.report.problem(error);
            }
        }
        Ok(())
    }

    /// The last flush. It gives whether all that was written is safe, and otherwise tells what is.
    pub fn finish(&self) -> bool {
        let flushed = self.flush();
        let mut commits = self.commits();
        match &flushed {
            Ok(()) => commits.flushed(),
            Err(error) => {
                commits.flush_failed();
                let what = if commits.has_safe_files() { "since its last flush " } else { "" };
                self.report.problem(error.kind.because(format!("{error}; what this command wrote {what}may be lost")));
            }
        }
        let is_safe = flushed.is_ok() && !commits.has_doubts();
        if !is_safe {
            commits.tell_outcome();
        }
        is_safe
    }

    fn flush(&self) -> Result<()> {
        let first = self.volume().flush();
        // An interrupt is reported once, and must not cost the data.
        first.or_else(|error| if error.kind == ErrorKind::Interrupted { self.volume().flush() } else { Err(error) })
    }

    pub fn root(&self) -> Entry {
        root_of(&*self.volume())
    }

    pub fn lookup(&self, folder: &Entry, name: &str) -> Result<Option<Entry>> {
        if folder.kind != EntryKind::Directory {
            let what = what_it_is(&self.details_of(folder)?).map_or(String::new(), |what| format!(" but {what}"));
            return Err(ErrorKind::NotADirectory.because(format!("{} is not a folder{what}", folder.name)));
        }
        absent_as_none(self.volume().lookup(folder.id, name))
    }

    pub fn resolve(&self, path: &StickPath) -> Result<Entry> {
        path.names().iter().try_fold(self.root(), |folder, name| {
            self.lookup(&folder, name)?.ok_or_else(|| {
                let hint = if name.contains(WILDCARDS) { ", and nothing matches it as a pattern" } else { "" };
                ErrorKind::NotFound.because(format!("no such file or folder{hint}"))
            })
        })
    }

    /// The folder that a new name is to go in. If it is missing, the error names it and ends in `advice`.
    pub fn resolve_parent(&self, parent: &StickPath, advice: &str) -> Result<Entry> {
        let found = absent_as_none(self.resolve(parent))?;
        found.ok_or_else(|| ErrorKind::NotFound.because(format!("there is no folder {parent}{advice}")))
    }

    /// Calls `work` on what `find` makes of each argument, and reports failures under that path.
    pub fn for_each(
        &self,
        arguments: &[String],
        find: impl Fn(&str, &StickPath) -> Result<Entry>,
        mut work: impl FnMut(&StickPath, Entry) -> Result<()>,
    ) -> Result<()> {
        for argument in arguments {
            if argument.is_empty() {
                complain("warning: an empty path is taken for the root, ::/");
            }
            let path = self.path(argument);
            if let Some(entry) = self.report.rescue(&path, find(argument, &path))? {
                work(&path, entry)?;
            }
        }
        Ok(())
    }

    /// Every entry that can be read, in the volume's order, and why others cannot.
    pub fn entries(&self, folder: EntryId) -> Result<Listed> {
        reader::list(&self.volume, folder)
    }

    /// As [`entries`](Self::entries), with what is left out reported under `path`.
    pub fn list(&self, folder: EntryId, path: &str) -> Result<Vec<Entry>> {
        self.reported(self.entries(folder), path)
    }

    /// Reports under `path` what a listing left out.
    pub fn reported(&self, listed: Result<Listed>, path: &str) -> Result<Vec<Entry>> {
        let (entries, skipped) = self.report.rescue(path, listed)?.unwrap_or_default();
        self.report.skipped(path, skipped);
        Ok(entries)
    }

    /// Starts a depth-first walk that reads files, in the order that `arrange` gives each folder.
    pub fn begin_walk(&self, arrange: fn(&mut [Entry])) {
        self.reader.replace(Reader::new(Form::Held, arrange));
    }

    /// See [`Reader::select`].
    pub fn select(&self, wanted: &[bool]) {
        self.reader.borrow_mut().select(wanted);
    }

    /// As [`entries`](Self::entries), for the folder that the walk enters.
    pub fn enter(&self, folder: EntryId) -> Result<Listed> {
        self.reader.borrow_mut().enter(&self.volume, folder)
    }

    pub fn read(&self, file: &Entry, take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.reader.borrow_mut().read(&self.volume, file, take)
    }

    /// As [`read`](Self::read), apart from any walk and from what that has read ahead.
    pub fn read_again(&self, file: &Entry, take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        Reader::new(Form::Held, |_| {}).read(&self.volume, file, take)
    }

    /// As [`read`](Self::read), but a read that fails is halved until all that lies before the bad sector is taken.
    pub fn read_up_to_fault(&self, file: &Entry, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (mut offset, mut length) = (0, CHUNK);
        let mut result = self.read(file, |bytes| take(bytes).map(|()| offset += bytes.len() as u64));
        while length > SECTOR && result.as_ref().is_err_and(|error| error.kind == ErrorKind::Device) {
            length /= 2;
            result = Ok(());
            while offset < file.size && result.is_ok() {
                let wanted = (file.size - offset).min(length.into()) as u32;
                let data = self.volume().read_data(file.id, offset, wanted, Form::Held, &[]);
                result = data.and_then(|data| match data.is_empty() {
                    true => Err(ends_early(file, offset)),
                    false => take(&data).map(|()| offset += data.len() as u64),
                });
            }
        }
        result
    }

    /// Passes on a file from `offset`, with zeros for its bad sectors, and gives how many bytes those are.
    pub fn salvage(&self, file: &Entry, offset: u64, take: impl FnMut(&[u8]) -> Result<()>) -> Result<u64> {
        let sector = self.volume().info().disk.block_size;
        let read = |offset, length| match self.volume().read_data(file.id, offset, length, Form::Held, &[])? {
            data if data.is_empty() => Err(ends_early(file, offset)),
            data => Ok(data),
        };
        read_around_faults(offset..file.size, sector, read, take)
    }
}

pub fn root_of(volume: &impl FileSystem) -> Entry {
    let (id, attributes, times) = (volume.info().root, Attributes::empty(), Times::default());
    Entry { id, name: String::new(), kind: EntryKind::Directory, size: 0, attributes, times }
}

pub fn absent_as_none<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
