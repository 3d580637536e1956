use self::bindings::usbstack::storage::block;
use crate::{Block, Chunk, Disk, DiskId, DiskInfo, Extent, Form, OpenOptions, Payload, Result, Selector, WasiTransfer};

#[allow(unsafe_code)]
mod bindings {
    bind!(
        "package usbstack:bindings; world block-import { import usbstack:storage/block@0.1.0; }",
        "usbstack:storage/block@0.1.0"
    );
}

/// The `block` that a component imports.
#[derive(Clone, Copy, Default)]
pub struct ImportedBlock;

/// A disk that [`ImportedBlock`] opened.
pub struct ImportedDisk(block::Disk);

impl Block for ImportedBlock {
    type Disk = ImportedDisk;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        block::list_disks(selector)
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<ImportedDisk> {
        block::open(id, options).map(ImportedDisk)
    }
}

impl Disk for ImportedDisk {
    type Transfer = WasiTransfer;

    fn info(&self) -> DiskInfo {
        self.0.info()
    }

    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<WasiTransfer>> {
        Chunk::try_from_wire(self.0.read(offset, length, form, next)?, length)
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
