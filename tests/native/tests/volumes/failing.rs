//! A disk that fails on purpose.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use usbstack_storage::{
    Block, Chunk, Disk, DiskId, DiskInfo, ErrorKind, Extent, Form, OpenOptions, Payload, Result, Selector,
};
use usbstack_testkit::NeverHeld;

use crate::image;

/// Fails one call, and every read of some bytes.
#[derive(Clone)]
pub struct Failing {
    disk: image::Disk,
    kind: ErrorKind,
    pub calls_left: Rc<Cell<i64>>,
    pub bad_bytes: Rc<RefCell<Vec<u64>>>,
    pub failed_reads: Rc<Cell<usize>>,
    /// It fails as a transport's does: the next call reports it.
    pub loses_next_write: Rc<Cell<bool>>,
    owes_failure: Rc<Cell<bool>>,
}

impl Failing {
    pub fn new(disk: &image::Disk, kind: ErrorKind) -> Self {
        let (bad_bytes, failed_reads, loses_next_write, owes_failure) = Default::default();
        let calls_left = Rc::new((-1).into());
        Self { disk: disk.clone(), kind, calls_left, bad_bytes, failed_reads, loses_next_write, owes_failure }
    }

    pub fn with_bad_bytes(disk: &image::Disk, offsets: &[u64]) -> Self {
        Self { bad_bytes: Rc::new(offsets.to_vec().into()), ..Self::new(disk, ErrorKind::Device) }
    }

    fn count(&self) -> Result<()> {
        if self.calls_left.replace(self.calls_left.get() - 1) == 0 || self.owes_failure.take() {
            Err(self.kind.because("on purpose"))
        } else {
            Ok(())
        }
    }
}

impl Block for Failing {
    type Disk = Self;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        self.disk.list_disks(selector)
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Self> {
        Ok(Self { disk: self.disk.open(id, options)?, ..self.clone() })
    }
}

impl Disk for Failing {
    type Transfer = NeverHeld;

    fn info(&self) -> DiskInfo {
        self.disk.info()
    }

    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<NeverHeld>> {
        self.count()?;
        if self.bad_bytes.borrow().iter().any(|byte| (offset..offset + u64::from(length)).contains(byte)) {
            self.failed_reads.update(|count| count + 1);
            return Err(self.kind.because("bad sector"));
        }
        self.disk.read(offset, length, form, next)
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        self.count()?;
        self.owes_failure.set(self.loses_next_write.take());
        if self.owes_failure.get() { Ok(()) } else { self.disk.write(offset, data) }
    }

    fn flush(&mut self) -> Result<()> {
        self.count().and_then(|()| self.disk.flush())
    }

    fn set_format(&mut self, format: &str) -> Result<()> {
        self.disk.set_format(format)
    }
}
