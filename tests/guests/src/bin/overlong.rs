//! A file system driver that answers a read of an odd length with one byte more.

#![no_main]

use usbstack_exfat::Exfat;
use usbstack_storage::{
    Block, Chunk, Disk, DiskId, DiskInfo, Extent, Form, ImportedBlock, OpenOptions, Payload, Result, Selector,
};

struct Overlong<T>(T);

impl<B: Block> Block for Overlong<B> {
    type Disk = Overlong<B::Disk>;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        self.0.list_disks(selector)
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Self::Disk> {
        self.0.open(id, options).map(Overlong)
    }
}

impl<D: Disk> Disk for Overlong<D> {
    type Transfer = D::Transfer;

    fn info(&self) -> DiskInfo {
        self.0.info()
    }

    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<D::Transfer>> {
        self.0.read(offset, length.next_multiple_of(2), form, next)
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        self.0.write(offset, data)
    }

    fn flush(&mut self) -> Result<()> {
        self.0.flush()
    }

    fn set_format(&mut self, format: &str) -> Result<()> {
        self.0.set_format(format)
    }
}

usbstack_storage::export_volume!(Exfat<Overlong<ImportedBlock>> = Exfat(Overlong(ImportedBlock)));
