use std::cell::{RefCell, RefMut};
use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::rc::Rc;

use usbstack_storage::{
    Block, Chunk, Disk, DiskId, DiskInfo, ErrorKind, Extent, Form, OpenOptions, Payload, Result, Selector, Transfer,
};

/// Less than callers like to ask for, so that they must cope with short reads.
const MAX_READ: u32 = 120 << 10;

/// One whole unit, for layers above the transport. Clones share its medium and its record of calls.
pub struct TestDisk<M> {
    medium: Rc<RefCell<M>>,
    calls: Rc<RefCell<Option<Vec<Call>>>>,
    info: DiskInfo,
    write: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    Read { offset: u64, length: u32, form: Form, next: Vec<Extent> },
    Write { offset: u64, data: Vec<u8> },
    Flush,
    SetFormat(String),
}

/// The transfer type of a disk that always answers by value.
#[derive(Debug)]
pub enum NeverHeld {}

impl Transfer for NeverHeld {
    fn wait(self) -> usbstack_usb::Result<Vec<u8>> {
        match self {}
    }

    fn cancel(&self) -> usbstack_usb::Result<()> {
        match *self {}
    }
}

impl TestDisk<File> {
    pub fn image(path: &Path, block_size: u32) -> Self {
        Self::new(File::options().read(true).write(true).open(path).unwrap(), block_size)
    }
}

impl TestDisk<Cursor<Vec<u8>>> {
    pub fn memory(bytes: Vec<u8>, block_size: u32) -> Self {
        Self::new(Cursor::new(bytes), block_size)
    }
}

impl<M: Seek> TestDisk<M> {
    pub fn new(mut medium: M, block_size: u32) -> Self {
        let size = medium.seek(SeekFrom::End(0)).unwrap();
        let description = "test disk".into();
        let info = DiskInfo { id: DiskId::default(), description, start: 0, size, block_size, writable: true };
        Self { medium: Rc::new(RefCell::new(medium)), calls: Rc::default(), info, write: false }
    }

    pub fn medium(&self) -> RefMut<'_, M> {
        self.medium.borrow_mut()
    }

    /// The calls since this was last called. Nothing is recorded before the first time.
    pub fn take_calls(&self) -> Vec<Call> {
        self.calls.replace(Some(Vec::new())).unwrap_or_default()
    }

    fn record(&self, call: impl FnOnce() -> Call) {
        if let Some(calls) = &mut *self.calls.borrow_mut() {
            calls.push(call());
        }
    }

    fn at(&self, offset: u64) -> RefMut<'_, M> {
        let mut medium = self.medium();
        medium.seek(SeekFrom::Start(offset)).unwrap();
        medium
    }
}

impl<M> Clone for TestDisk<M> {
    fn clone(&self) -> Self {
        Self { medium: self.medium.clone(), calls: self.calls.clone(), info: self.info.clone(), write: self.write }
    }
}

impl<M: Read + Write + Seek> Block for TestDisk<M> {
    type Disk = Self;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        if selector.partition.is_some_and(|number| number > 0) {
            return Err(ErrorKind::NoDisk.because("the test disk has no partitions"));
        }
        Ok(vec![self.info.clone()])
    }

    fn open(&self, _: DiskId, options: OpenOptions) -> Result<Self> {
        Ok(Self { write: options.write, ..self.clone() })
    }
}

impl<M: Read + Write + Seek> Disk for TestDisk<M> {
    type Transfer = NeverHeld;

    fn info(&self) -> DiskInfo {
        self.info.clone()
    }

    /// As at SuperSpeed, so that the file systems merge as they do on a stick.
    fn command_cost(&self) -> u32 {
        32 << 10
    }

    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<NeverHeld>> {
        self.info.check_read(offset, length.into())?;
        self.record(|| Call::Read { offset, length, form, next: next.to_vec() });
        let mut bytes = vec![0; length.min(MAX_READ) as usize];
        self.at(offset).read_exact(&mut bytes).unwrap();
        Ok(Chunk::Bytes(bytes))
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        assert!(self.write, "a write to a disk that was opened for reading");
        self.info.check_write(offset, data.len() as u64)?;
        let data = data.bytes(0..data.len());
        self.record(|| Call::Write { offset, data: data.to_vec() });
        self.at(offset).write_all(&data).unwrap();
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.record(|| Call::Flush);
        Ok(())
    }

    fn set_format(&mut self, format: &str) -> Result<()> {
        self.record(|| Call::SetFormat(format.into()));
        Ok(())
    }
}
