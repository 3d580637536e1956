use std::cell::RefCell;
use std::fs::File;
use std::rc::Rc;

use usbstack_exfat::Exfat;
use usbstack_storage::*;
use usbstack_testkit::{NeverHeld, TestDisk};

/// What a [`Rigged`] volume has been asked, and how it is to lie.
#[derive(Default)]
pub struct Rig {
    /// The length of each read, and the number of its hints.
    pub reads: Vec<(u32, usize)>,
    pub writes: usize,
    pub flushes: usize,
    pub lookups: usize,
    /// Fails reads, writes and flushes.
    pub failure: Option<ErrorKind>,
    /// Fails a rename to this name, once.
    pub refused_name: Option<&'static str>,
    /// Fails the reads that cover this offset.
    pub bad_byte: Option<u64>,
    pub read_length: Option<usize>,
    /// Answers for any folder and cursor.
    pub pages: Option<Box<dyn Fn(EntryId, u64) -> Listing>>,
}

pub struct Rigged(pub <Exfat<TestDisk<File>> as Volume>::FileSystem, pub Rc<RefCell<Rig>>);

impl Rigged {
    fn note(&self, note: impl FnOnce(&mut Rig)) -> Result<()> {
        let mut rig = self.1.borrow_mut();
        note(&mut rig);
        rig.failure.map_or(Ok(()), |kind| Err(kind.because("rigged to fail")))
    }
}

impl FileSystem for Rigged {
    type Transfer = NeverHeld;

    fn lookup(&mut self, folder: EntryId, name: &str) -> Result<Entry> {
        self.1.borrow_mut().lookups += 1;
        self.0.lookup(folder, name)
    }

    fn list_folder(&mut self, folder: EntryId, cursor: u64) -> Result<Listing> {
        self.1
            .borrow()
            .pages
            .as_ref()
            .map_or_else(|| self.0.list_folder(folder, cursor), |page| Ok(page(folder, cursor)))
    }

    fn read(&mut self, id: EntryId, at: u64, length: u32, form: Form, next: &[FileRange]) -> Result<Chunk<NeverHeld>> {
        self.note(|rig| rig.reads.push((length, next.len())))?;
        if self.1.borrow().bad_byte.is_some_and(|bad| (at..at + u64::from(length)).contains(&bad)) {
            return Err(ErrorKind::Device.because("rigged to fail"));
        }
        match self.1.borrow().read_length {
            Some(length) => Ok(Chunk::Bytes(vec![0; length])),
            None => self.0.read(id, at, length, form, next),
        }
    }

    fn write(&mut self, file: EntryId, offset: u64, data: &Payload) -> Result<()> {
        self.note(|rig| rig.writes += 1)?;
        self.0.write(file, offset, data)
    }

    fn rename(&mut self, id: EntryId, folder: EntryId, name: &str, replace: bool) -> Result<Entry> {
        match self.1.borrow_mut().refused_name.take_if(|refused| *refused == name) {
            Some(_) => Err(ErrorKind::NoSpace.because("rigged to fail")),
            None => self.0.rename(id, folder, name, replace),
        }
    }

    fn flush(&mut self) -> Result<()> {
        self.note(|rig| rig.flushes += 1)?;
        self.0.flush()
    }

    fn info(&self) -> VolumeInfo {
        VolumeInfo { max_file_size: u32::MAX.into(), ..self.0.info() }
    }

    fn free_space(&mut self) -> Result<u64> {
        self.0.free_space()
    }

    fn stat(&mut self, id: EntryId) -> Result<Entry> {
        self.0.stat(id)
    }

    fn create(&mut self, folder: EntryId, name: &str, kind: EntryKind, times: Times) -> Result<Entry> {
        self.0.create(folder, name, kind, times)
    }

    fn set_size(&mut self, file: EntryId, size: u64) -> Result<()> {
        self.0.set_size(file, size)
    }

    fn set_times(&mut self, id: EntryId, times: Times) -> Result<()> {
        self.0.set_times(id, times)
    }

    fn set_attributes(&mut self, id: EntryId, attributes: Attributes) -> Result<()> {
        self.0.set_attributes(id, attributes)
    }

    fn remove(&mut self, id: EntryId) -> Result<()> {
        self.0.remove(id)
    }
}
