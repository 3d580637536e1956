//! A whole unit, addressed in its own blocks.

use usbstack_storage::{BLOCK_SIZES, Disk, DiskInfo, ErrorKind, Payload, Result};

pub struct Unit<D> {
    pub disk: D,
    pub info: DiskInfo,
}

pub fn blocks(unit: &DiskInfo) -> u64 {
    unit.size / u64::from(unit.block_size)
}

impl<D: Disk> Unit<D> {
    pub fn new(disk: D) -> Result<Self> {
        let info = disk.info();
        if !BLOCK_SIZES.contains(&info.block_size) {
            return Err(ErrorKind::Unsupported.because(format!("the disk has {}-byte blocks", info.block_size)));
        }
        Ok(Self { disk, info })
    }

    /// The whole blocks that hold `length` bytes from block `lba`. `None` if they pass the end.
    pub fn read(&mut self, lba: u64, length: usize) -> Result<Option<Vec<u8>>> {
        let block = self.info.block_size as usize;
        let count = length.div_ceil(block);
        if lba.saturating_add(count as u64) > blocks(&self.info) {
            return Ok(None);
        }
        let mut bytes = vec![0; count * block];
        self.disk.read_exact(lba * block as u64, &mut bytes)?;
        Ok(Some(bytes))
    }

    /// Writes back blocks that `read` gave.
    pub fn write(&mut self, lba: u64, bytes: &[u8]) -> Result<()> {
        self.disk.write(lba * u64::from(self.info.block_size), &Payload::copy_of(bytes))
    }
}
