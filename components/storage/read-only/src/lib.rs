//! A block layer that lets no write through. It has no code that calls a write, so its component imports none.

use usbstack_storage::{
    Block, Chunk, Disk, DiskId, DiskInfo, ErrorKind, Extent, Form, OpenOptions, Payload, Result, Selector,
};

/// Wraps a [`Block`], and each [`Disk`] that it opens.
pub struct ReadOnly<L>(pub L);

fn refuse<T>() -> Result<T> {
    Err(ErrorKind::ReadOnly.because("this stack is read-only"))
}

fn protected(info: DiskInfo) -> DiskInfo {
    DiskInfo { writable: false, ..info }
}

impl<B: Block> Block for ReadOnly<B> {
    type Disk = ReadOnly<B::Disk>;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        Ok(self.0.list_disks(selector)?.into_iter().map(protected).collect())
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Self::Disk> {
        if options.write { refuse() } else { self.0.open(id, options).map(ReadOnly) }
    }
}

impl<D: Disk> Disk for ReadOnly<D> {
    type Transfer = D::Transfer;

    fn info(&self) -> DiskInfo {
        protected(self.0.info())
    }

    fn command_cost(&self) -> u32 {
        self.0.command_cost()
    }

    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<D::Transfer>> {
        self.0.read(offset, length, form, next)
    }

    fn write(&mut self, _: u64, _: &Payload) -> Result<()> {
        refuse()
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn set_format(&mut self, _: &str) -> Result<()> {
        refuse()
    }
}
