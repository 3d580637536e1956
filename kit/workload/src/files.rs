//! Work on a volume.

use std::cell::RefCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use usbstack_files::Reader;
use usbstack_storage::{
    Entry, EntryId, EntryKind, ErrorKind, FileSystem, Form, OpenOptions, Parcel, Payload, Result, Selector, Times,
    Volume,
};

use crate::content::scramble;
use crate::{Check, Clock, Content, Done, Outcome, Tree};

/// What `usbstack cp` carries in one write.
const WRITE: u64 = 1 << 20;
/// Random reads start on a page, so that each holds a word that is checked.
const PAGE: u64 = 4096;
/// Before the clock starts, so that each layer has grown its memory.
const SETTLING_READS: u64 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Files {
    pub work: Work,
    pub crossing: Crossing,
    pub check: Check,
    pub salt: u64,
    pub max_transfer: Option<u32>,
}

/// The WIT's `form`. `Lines` and `Strings` ask for the same, and differ in whether the stack has shortcuts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Crossing {
    Bytes,
    Lines,
    Strings,
    HandOff,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Work {
    /// The first `bytes` of a file, through the read loop of `usbstack cat` and `cp`.
    Read {
        file: String,
        bytes: u64,
    },
    Write {
        file: String,
        bytes: u64,
    },
    List(Tree),
    /// Lists it too.
    ReadTree(Tree),
    WriteTree(Tree),
    /// Reads at random places, with no hints.
    Random {
        file: String,
        size: u32,
        count: u64,
    },
    /// As `Random`, but only the fetching of each chunk is timed.
    Fetch {
        file: String,
        size: u32,
        count: u64,
    },
}

impl Crossing {
    pub(crate) fn form(self) -> Form {
        match self {
            Self::Bytes => Form::Bytes,
            Self::Lines | Self::Strings => Form::Lines,
            Self::HandOff => Form::Held,
        }
    }
}

impl Work {
    pub fn writes(&self) -> bool {
        matches!(self, Self::Write { .. } | Self::WriteTree(_))
    }

    /// What a run must report.
    pub fn expected(&self) -> Done {
        let (items, bytes) = match *self {
            Self::Read { bytes, .. } | Self::Write { bytes, .. } => (1, bytes),
            Self::List(tree) | Self::ReadTree(tree) | Self::WriteTree(tree) => (tree.files, tree.bytes()),
            Self::Random { size, count, .. } | Self::Fetch { size, count, .. } => (count, count * u64::from(size)),
        };
        Done { items, bytes }
    }

    /// The work that checks what this one wrote.
    pub fn read_back(&self) -> Option<Self> {
        match self {
            Self::Write { file, bytes } => Some(Self::Read { file: file.clone(), bytes: *bytes }),
            Self::WriteTree(tree) => Some(Self::ReadTree(*tree)),
            _ => None,
        }
    }
}

impl Files {
    pub fn new(work: Work, crossing: Crossing, check: Check) -> Self {
        Self { work, crossing, check, salt: 0, max_transfer: None }
    }

    pub fn run(&self, volume: impl Volume, now: Clock) -> crate::Result<Outcome> {
        self.run_on(volume, Selector::default(), now)
    }

    pub fn run_on(&self, volume: impl Volume, selector: Selector, now: Clock) -> crate::Result<Outcome> {
        let options = OpenOptions { write: self.work.writes(), max_transfer: self.max_transfer };
        let volume = volume.open(selector, options)?;
        let form = self.crossing.form();
        let (root, reader, buffers) = (volume.info().root, Reader::new(form, |_| {}), Vec::new());
        let mut run =
            Run { job: self, volume: RefCell::new(volume), root, form, reader, buffers, done: Done::default(), now };
        let nanoseconds = run.work()?;
        Ok(Outcome { done: run.done, nanoseconds, arrivals: Vec::new() })
    }
}

struct Run<'a, F> {
    job: &'a Files,
    volume: RefCell<F>,
    root: EntryId,
    form: Form,
    reader: Reader,
    /// What writes are made in.
    buffers: Vec<Arc<Payload>>,
    done: Done,
    now: Clock,
}

impl<F: FileSystem> Run<'_, F> {
    /// Gives the nanoseconds that it took.
    fn work(&mut self) -> Result<u64> {
        let start = (self.now)();
        match &self.job.work {
            Work::Read { file, bytes } => {
                let file = Entry { size: *bytes, ..self.find(file)? };
                self.read(&file)?;
            }
            Work::Write { file, bytes } => self.write(self.root, file, *bytes)?,
            Work::List(tree) | Work::ReadTree(tree) => {
                let top = self.find(&tree.name())?;
                self.walk(top.id)?;
            }
            Work::WriteTree(tree) => self.write_tree(*tree)?,
            Work::Random { file, size, count } => return self.random(file, *size, *count),
            Work::Fetch { file, size, count } => return self.fetch(file, *size, *count),
        }
        if self.job.work.writes() {
            self.volume.get_mut().flush()?;
        }
        Ok((self.now)() - start)
    }

    fn find(&mut self, name: &str) -> Result<Entry> {
        self.volume.get_mut().lookup(self.root, name)
    }

    fn content(&self, name: &str) -> Content {
        Content::of(name, self.job.salt, self.job.check)
    }

    fn read(&mut self, file: &Entry) -> Result<()> {
        let (content, mut offset) = (self.content(&file.name), 0);
        self.reader.read(&self.volume, file, |bytes| {
            offset += verify(content, file, offset, bytes)?;
            Ok(())
        })?;
        self.done.add(offset);
        Ok(())
    }

    fn walk(&mut self, folder: EntryId) -> Result<()> {
        let (entries, skipped) = self.reader.enter(&self.volume, folder)?;
        skipped.into_iter().next().map_or(Ok(()), Err)?;
        for entry in &entries {
            match (entry.kind, &self.job.work) {
                (EntryKind::Directory, _) => self.walk(entry.id)?,
                (EntryKind::File, Work::List(_)) => self.done.add(entry.size),
                (EntryKind::File, _) => self.read(entry)?,
            }
        }
        Ok(())
    }

    fn create(&mut self, folder: EntryId, name: &str, kind: EntryKind) -> Result<EntryId> {
        Ok(self.volume.get_mut().create(folder, name, kind, Times::default())?.id)
    }

    fn write(&mut self, folder: EntryId, name: &str, size: u64) -> Result<()> {
        let (file, content) = (self.create(folder, name, EntryKind::File)?, self.content(name));
        self.volume.get_mut().set_size(file, size)?;
        for offset in (0..size).step_by(WRITE as usize) {
            let length = WRITE.min(size - offset) as usize;
            let data = self.fill_spare_buffer(length, |bytes| content.fill(offset, bytes));
            self.volume.get_mut().write_parcel(file, offset, &data)?;
        }
        self.done.add(size);
        Ok(())
    }

    /// Drivers keep a write's data until the device has it. With buffers to spare, no build copies or allocates for that.
    fn fill_spare_buffer(&mut self, length: usize, fill: impl FnOnce(&mut [u8])) -> Parcel {
        let spare = self.buffers.iter().position(|buffer| Arc::strong_count(buffer) == 1).unwrap_or_else(|| {
            self.buffers.push(Payload::Bytes(Vec::new()).into());
            self.buffers.len() - 1
        });
        if let Some(Payload::Bytes(bytes)) = Arc::get_mut(&mut self.buffers[spare]) {
            bytes.resize(length, 0);
            fill(bytes);
        }
        self.buffers[spare].clone().into()
    }

    fn write_tree(&mut self, tree: Tree) -> Result<()> {
        let top = self.create(self.root, &tree.name(), EntryKind::Directory)?;
        for (name, mut files) in tree.folders() {
            let folder = self.create(top, &name, EntryKind::Directory)?;
            files.try_for_each(|(name, size)| self.write(folder, &name, size))?;
        }
        Ok(())
    }

    fn random(&mut self, name: &str, size: u32, count: u64) -> Result<u64> {
        let (file, content, mut start) = (self.find(name)?, self.content(name), 0);
        for (index, offset) in places(&file, size, count) {
            if index == SETTLING_READS {
                (start, self.done) = ((self.now)(), Done::default());
            }
            let data = self.volume.get_mut().read_data(file.id, offset, size, self.form, &[])?;
            self.done.add(verify(content, &file, offset, &data)?);
        }
        Ok((self.now)() - start)
    }

    fn fetch(&mut self, name: &str, size: u32, count: u64) -> Result<u64> {
        let (file, content, mut fetching, mut idle) = (self.find(name)?, self.content(name), 0, 0);
        for (index, offset) in places(&file, size, count) {
            if index == SETTLING_READS {
                (fetching, idle, self.done) = (0, 0, Done::default());
            }
            let chunk = self.volume.get_mut().read(file.id, offset, size, self.form, &[])?;
            // The first two readings give the cost of the clock itself.
            let (first, second) = ((self.now)(), (self.now)());
            let data = chunk.into_data()?.ok_or_else(|| ErrorKind::Protocol.because("a chunk fell short"))?;
            fetching += (self.now)() - second;
            idle += second - first;
            self.done.add(verify(content, &file, offset, &data)?);
        }
        Ok(fetching.saturating_sub(idle))
    }
}

/// The number and offset of each random read, the settling ones first.
fn places(file: &Entry, size: u32, count: u64) -> impl Iterator<Item = (u64, u64)> + use<> {
    let step = PAGE.max(size.into());
    let choices = file.size / step;
    (0..SETTLING_READS + count).map(move |index| (index, scramble(index + 1) % choices * step))
}

/// Gives the number of bytes.
fn verify(content: Content, file: &Entry, offset: u64, bytes: &[u8]) -> Result<u64> {
    if !content.is_at(offset, bytes) {
        return Err(ErrorKind::Damaged.because(format!("{} has wrong bytes after {offset}", file.name)));
    }
    Ok(bytes.len() as u64)
}
