//! An open partition.

use usbstack_storage::{Chunk, Disk, DiskInfo, ErrorKind, Extent, Form, Parcel, Payload, Result};

use crate::table::Partition;
use crate::unit::Unit;

/// One partition of a unit, or all of it. No read, write or hint reaches outside.
pub struct Window<D> {
    unit: Unit<D>,
    partition: Option<Partition>,
    info: DiskInfo,
    /// Added to each offset.
    base: u64,
    write: bool,
    /// Kept between reads, so that passing hints on allocates nothing.
    hints: Vec<Extent>,
}

impl<D: Disk> Window<D> {
    pub(crate) fn new(unit: Unit<D>, partition: Option<Partition>, write: bool) -> Self {
        let info = partition.as_ref().map_or_else(|| unit.info.clone(), |partition| partition.info(&unit.info));
        let base = if partition.is_some() { info.start } else { 0 };
        Self { unit, partition, info, base, write, hints: Vec::new() }
    }

    /// Where a write that is allowed starts on the unit.
    fn place_write(&self, offset: u64, length: usize) -> Result<u64> {
        self.require_write()?;
        self.info.check_write(offset, length as u64).map(|()| self.base + offset)
    }

    fn require_write(&self) -> Result<()> {
        if self.write { Ok(()) } else { Err(ErrorKind::ReadOnly.because("the disk was opened for reading")) }
    }
}

impl<D: Disk> Disk for Window<D> {
    type Transfer = D::Transfer;

    fn info(&self) -> DiskInfo {
        self.info.clone()
    }

    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<D::Transfer>> {
        self.info.check_read(offset, length.into())?;
        self.hints.clear();
        self.hints.extend(next.iter().filter(|hint| hint.offset < self.info.size).map(|hint| Extent {
            offset: self.base + hint.offset,
            length: u64::from(hint.length).min(self.info.size - hint.offset) as u32,
        }));
        self.unit.disk.read(self.base + offset, length, form, &self.hints)
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        self.unit.disk.write(self.place_write(offset, data.len())?, data)
    }

    fn write_parcel(&mut self, offset: u64, data: &Parcel) -> Result<()> {
        self.unit.disk.write_parcel(self.place_write(offset, data.len())?, data)
    }

    fn command_cost(&self) -> u32 {
        self.unit.disk.command_cost()
    }

    fn flush(&mut self) -> Result<()> {
        self.unit.disk.flush()
    }

    fn set_format(&mut self, format: &str) -> Result<()> {
        self.require_write()?;
        match &self.partition {
            Some(partition) => partition.record_format(&mut self.unit, format),
            None => self.unit.disk.set_format(format),
        }
    }
}
