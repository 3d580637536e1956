use super::{abi, import};
use crate::block::ImportedDisk;
use crate::{
    Block, Chunk, Disk, DiskId, DiskInfo, Extent, Form, ImportedBlock, OpenOptions, Parcel, Payload, Result, Selector,
    WasiTransfer,
};

/// As [`ImportedBlock`], with the shortcuts of the part below. The component may not import a `volume` too.
#[derive(Clone, Copy, Default)]
pub struct ShortcutBlock;

/// A disk that [`ShortcutBlock`] opened.
pub struct ShortcutDisk {
    disk: ImportedDisk,
    command_cost: u32,
}

impl Block for ShortcutBlock {
    type Disk = ShortcutDisk;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        ImportedBlock.list_disks(selector)
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<ShortcutDisk> {
        let disk = ImportedBlock.open(id, options)?;
        abi::allow_pick_up();
        Ok(ShortcutDisk { disk, command_cost: abi::command_cost() })
    }
}

impl Disk for ShortcutDisk {
    type Transfer = WasiTransfer;

    fn info(&self) -> DiskInfo {
        self.disk.info()
    }

    fn command_cost(&self) -> u32 {
        self.command_cost
    }

    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<WasiTransfer>> {
        import::pick_up(length, self.disk.read(offset, length, form, next)?)
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        match data {
            Payload::Zeros(_) => self.disk.write(offset, data),
            _ => import::write_bytes(&data.bytes(0..data.len()), |data| self.disk.write(offset, data)),
        }
    }

    fn write_parcel(&mut self, offset: u64, data: &Parcel) -> Result<()> {
        import::write_parcel(data, |data| self.disk.write(offset, data))
    }

    fn flush(&mut self) -> Result<()> {
        self.disk.flush()
    }

    fn set_format(&mut self, format: &str) -> Result<()> {
        self.disk.set_format(format)
    }
}
