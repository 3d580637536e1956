//! A block layer that passes each call on, with one flaw or none.

#![no_main]

#[path = "../flaw.rs"]
mod flaw;

use flaw::has;
use usbstack_storage::*;

struct Flawed<T>(T);

impl<B: Block> Block for Flawed<B> {
    type Disk = Flawed<B::Disk>;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        self.0.list_disks(selector)
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Self::Disk> {
        self.0.open(id, options).map(Flawed)
    }
}

impl<D: Disk> Disk for Flawed<D> {
    type Transfer = D::Transfer;

    fn info(&self) -> DiskInfo {
        self.0.info()
    }

    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<D::Transfer>> {
        match self.0.read(offset, length, form, next) {
            Err(error) if has("reads-past-the-end") && error.kind == ErrorKind::InvalidArgument => {
                Ok(Chunk::Zeros(length))
            }
            Err(_) if has("retries-for-ever") => loop {
                std::hint::spin_loop();
            },
            Ok(Chunk::Bytes(mut bytes)) if has("pads-short-reads") && length < 1 << 20 => {
                bytes.resize(length as usize, 0);
                Ok(Chunk::Bytes(bytes))
            }
            chunk => chunk,
        }
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        let is_hidden = |error: &Error| has("hides-write-errors") && error.kind == ErrorKind::Device;
        self.0.write(offset, data).or_else(|error| if is_hidden(&error) { Ok(()) } else { Err(error) })
    }

    fn flush(&mut self) -> Result<()> {
        if has("never-flushes") { Ok(()) } else { self.0.flush() }
    }

    fn set_format(&mut self, format: &str) -> Result<()> {
        self.0.set_format(format)
    }
}

export_block!(Flawed<ImportedBlock> = Flawed(ImportedBlock));
