use std::cell::{RefCell, RefMut};

use usbstack_app::complain;
use usbstack_storage::{
    Attributes, Data, Entry, EntryId, EntryKind, Error, ErrorKind, FileRange, FileSystem, Form, MAX_FOLDER_ENTRIES,
    Result, Times,
};

use crate::commit::Commits;
use crate::path::{StickPath, WILDCARDS};
use crate::report::{Report, ends_the_command};

/// What one read asks for, and one write carries.
pub const CHUNK: u32 = 1 << 20;
const SECTOR: u32 = 512;
/// Enough for a transport that queues commands.
const HINTED_BYTES: u32 = 4 * CHUNK;
/// Enough for a file system to read many small files at once.
const MAX_HINTS: usize = 128;

/// The open volume. A copy within it reads and writes in turn, so it is shared.
pub struct Stick<'a, F> {
    volume: RefCell<F>,
    commits: RefCell<Commits>,
    pub report: &'a Report,
}

impl<'a, F: FileSystem> Stick<'a, F> {
    pub fn new(volume: F, report: &'a Report) -> Self {
        Self { volume: RefCell::new(volume), commits: RefCell::default(), report }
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
                self.report.problem(format_args!("{error}; what this command wrote {what}may be lost"));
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
        let (id, attributes, times) = (self.volume().info().root, Attributes::empty(), Times::default());
        Entry { id, name: String::new(), kind: EntryKind::Directory, size: 0, attributes, times }
    }

    pub fn lookup(&self, folder: &Entry, name: &str) -> Result<Option<Entry>> {
        if folder.kind != EntryKind::Directory {
            return Err(ErrorKind::NotADirectory.because(format!("{} is not a folder", folder.name)));
        }
        absent_as_none(self.volume().lookup(folder.id, name))
    }

    pub fn resolve(&self, path: &StickPath) -> Result<Entry> {
        path.names().iter().try_fold(self.root(), |folder, name| {
            self.lookup(&folder, name)?.ok_or_else(|| {
                let hint = if name.contains(WILDCARDS) { "; wildcards do not work on the stick" } else { "" };
                ErrorKind::NotFound.because(format!("no such file or folder{hint}"))
            })
        })
    }

    /// The folder that a new name is to go in. If it is missing, the error names it and ends in `advice`.
    pub fn resolve_parent(&self, parent: &StickPath, advice: &str) -> Result<Entry> {
        let found = absent_as_none(self.resolve(parent))?;
        found.ok_or_else(|| ErrorKind::NotFound.because(format!("there is no folder {parent}{advice}")))
    }

    /// Calls `work` on what each argument names, and reports failures under that path.
    pub fn for_each(&self, arguments: &[String], mut work: impl FnMut(&StickPath, Entry) -> Result<()>) -> Result<()> {
        for argument in arguments {
            if argument.is_empty() {
                complain("warning: an empty path is taken for the root, ::/");
            }
            let path = StickPath::parse(argument);
            if let Some(entry) = self.report.rescue(&path, self.resolve(&path))? {
                work(&path, entry)?;
            }
        }
        Ok(())
    }

    /// Every entry that can be read, in the volume's order, and why others cannot.
    pub fn entries(&self, folder: EntryId) -> Result<(Vec<Entry>, Vec<Error>)> {
        let (mut entries, mut skipped, mut cursor) = (Vec::new(), Vec::new(), Some(0));
        while let Some(at) = cursor.take() {
            match self.volume().list_folder(folder, at) {
                Ok(page)
                    if page.next.is_some_and(|next| next <= at)
                        || entries.len() + skipped.len() > MAX_FOLDER_ENTRIES =>
                {
                    skipped.push(ErrorKind::Damaged.because("the folder's listing does not end"));
                }
                Ok(page) => {
                    entries.extend(page.entries);
                    skipped.extend(page.skipped);
                    cursor = page.next;
                }
                Err(error) if ends_the_command(&error) => return Err(error),
                Err(error) => skipped.push(error),
            }
        }
        Ok((entries, skipped))
    }

    /// As [`entries`](Self::entries), with what is left out reported under `path`.
    pub fn list(&self, folder: EntryId, path: &str) -> Result<Vec<Entry>> {
        let (entries, skipped) = self.report.rescue(path, self.entries(folder))?.unwrap_or_default();
        self.report.skipped(path, skipped);
        Ok(entries)
    }

    pub fn read(&self, file: &Entry, later: &[Entry], take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        stream_file(&self.volume, file, later, Form::Held, take)
    }

    /// As [`read`](Self::read), but a read that fails is halved until all that lies before the bad sector is taken.
    pub fn read_up_to_fault(&self, file: &Entry, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (mut offset, mut length) = (0, CHUNK);
        let mut result = self.read(file, &[], |bytes| take(bytes).map(|()| offset += bytes.len() as u64));
        while length > SECTOR && result.as_ref().is_err_and(|error| error.kind == ErrorKind::Device) {
            length /= 2;
            result = Ok(());
            while offset < file.size && result.is_ok() {
                let data = read_piece(&self.volume, file, offset, length, Form::Held, &[]);
                result = data.and_then(|data| take(&data).map(|()| offset += data.len() as u64));
            }
        }
        result
    }
}

pub fn absent_as_none<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Passes a file's bytes to `take`, keeping the device busy with its rest and then with the `later` files.
pub fn stream_file<F: FileSystem>(
    volume: &RefCell<F>,
    file: &Entry,
    later: &[Entry],
    form: Form,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    if file.kind == EntryKind::Directory {
        return Err(ErrorKind::IsADirectory.because("is a folder"));
    }
    let (mut offset, mut next) = (0, Vec::with_capacity(MAX_HINTS));
    while let Some(now) = ranges(file, offset).next() {
        let mut hinted = 0;
        next.clear();
        for range in ranges(file, offset).skip(1) {
            if hinted >= HINTED_BYTES {
                break;
            }
            hinted += range.length;
            next.push(range);
        }
        for later in later.iter().take(MAX_HINTS - next.len()) {
            if hinted >= HINTED_BYTES {
                break;
            }
            // The rest of a larger file is hinted when its turn comes.
            let length = later.size.min(CHUNK.into()) as u32;
            hinted += if later.size > length.into() { HINTED_BYTES } else { length };
            next.extend((length > 0).then_some(FileRange { file: later.id, offset: 0, length }));
        }
        let data = read_piece(volume, file, offset, now.length, form, &next)?;
        take(&data)?;
        offset += data.len() as u64;
    }
    Ok(())
}

/// Some of a file from `offset`, which lies before its end.
fn read_piece<F: FileSystem>(
    volume: &RefCell<F>,
    file: &Entry,
    offset: u64,
    length: u32,
    form: Form,
    next: &[FileRange],
) -> Result<Data> {
    let length = (file.size - offset).min(length.into()) as u32;
    let data = volume.borrow_mut().read_data(file.id, offset, length, form, next)?;
    if data.is_empty() {
        return Err(ErrorKind::Damaged.because(format!("it ends at byte {offset} of {}", file.size)));
    }
    Ok(data)
}

fn ranges(file: &Entry, from: u64) -> impl Iterator<Item = FileRange> {
    let starts = std::iter::successors(Some(from), |offset| offset.checked_add(CHUNK.into()));
    starts.take_while(|offset| *offset < file.size).map(|offset| {
        let length = (file.size - offset).min(CHUNK.into()) as u32;
        FileRange { file: file.id, offset, length }
    })
}
