//! A unit as it will be with a new table.

use std::ops::Range;

use usbstack_fs_common::signature_areas;
use usbstack_storage::{Block, Disk, DiskId, DiskInfo, ErrorKind, OpenOptions, Payload, Result, Selector};

use crate::table::Table;
use crate::unit::Unit;
use crate::{Partitions, WHOLE, Window, gpt, mbr};

/// Where the partition starts, and what its end is a multiple of. It suits any flash, and is what fdisk and Windows use.
const ALIGNMENT: u64 = 1 << 20;
const NUMBER: u32 = 1;

/// A kind of partition table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scheme {
    /// The master boot record, which every camera and TV reads.
    Mbr,
    /// The GUID partition table.
    Gpt,
}

/// Offers the one partition that a new table would give each unit. Opening that for writing erases the unit and writes
/// the table, so a file system that refuses its options first leaves the unit as it was.
pub struct NewTable<B> {
    below: Partitions<B>,
    scheme: Scheme,
    random: [u8; 32],
}

impl<B: Block> NewTable<B> {
    /// The ids of the disk and of its partition are made from `random`.
    pub fn new(block: B, scheme: Scheme, random: [u8; 32]) -> Self {
        Self { below: Partitions(block), scheme, random }
    }

    /// In bytes.
    fn plan(&self, unit: &DiskInfo) -> Result<Range<u64>> {
        let block = u64::from(unit.block_size);
        let backup = if self.scheme == Scheme::Gpt { u64::from(gpt::NEW_ARRAY_BYTES) + block } else { 0 };
        let end = unit.size.saturating_sub(backup) / ALIGNMENT * ALIGNMENT;
        if end <= ALIGNMENT {
            return Err(ErrorKind::NoSpace.because("the stick is too small for a partition table"));
        }
        if self.scheme == Scheme::Mbr && end > block << u32::BITS {
            let limit = block << u32::BITS >> 40;
            return Err(
                ErrorKind::TooLarge.because(format!("an MBR reaches only {limit} TiB, so this stick needs a GPT"))
            );
        }
        Ok(ALIGNMENT..end)
    }
}

impl<B: Block> Block for NewTable<B> {
    type Disk = Window<B::Disk>;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        if selector.partition.is_some_and(|number| number != NUMBER) {
            return Err(ErrorKind::NoDisk.because("a new table has only partition 1"));
        }
        let planned = |unit: DiskInfo| {
            let Range { start, end } = self.plan(&unit)?;
            Ok(DiskInfo { id: DiskId { partition: NUMBER, ..unit.id }, start, size: end - start, ..unit })
        };
        self.below.0.list_disks(Selector { partition: Some(WHOLE), ..selector })?.into_iter().map(planned).collect()
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Self::Disk> {
        if !options.write || id.partition != NUMBER {
            return self.below.open(id, OpenOptions { write: false, ..options });
        }
        let mut unit = Unit::new(self.below.0.open(DiskId { partition: WHOLE, ..id }, options)?)?;
        let (bytes, block) = (self.plan(&unit.info)?, u64::from(unit.info.block_size));
        let span = bytes.start / block..bytes.end / block;
        signature_areas(unit.info.size).try_for_each(|area| zero(&mut unit, area))?;
        match self.scheme {
            Scheme::Mbr => mbr::create(&mut unit, span.clone(), *self.random.first_chunk().expect("it is longer"))?,
            Scheme::Gpt => gpt::create(&mut unit, span.clone(), &self.random)?,
        }
        unit.disk.flush()?;
        let is_kept = match Table::read(&mut unit) {
            Ok(table) => matches!(&table.partitions[..], [only] if only.span == span) && table.warnings.is_empty(),
            Err(error) if error.kind != ErrorKind::Damaged => return Err(error),
            Err(_) => false,
        };
        drop(unit);
        match is_kept {
            true => self.below.open(id, options),
            false => {
                Err(ErrorKind::Device
                    .because("the new table is not there when it is read back; the stick loses writes"))
            }
        }
    }
}

/// A bad block is passed over: it cannot show a signature either. If the table needs it, writing that fails.
fn zero<D: Disk>(unit: &mut Unit<D>, area: Range<u64>) -> Result<()> {
    let block = u64::from(unit.info.block_size);
    let mut pending = vec![area];
    while let Some(Range { start, end }) = pending.pop() {
        let written = unit.disk.write(start, &Payload::Zeros((end - start) as u32)).and_then(|()| unit.disk.flush());
        let middle = start + (end - start) / block / 2 * block;
        match written {
            Err(error) if error.kind != ErrorKind::Device => return Err(error),
            Err(_) if middle > start => pending.extend([middle..end, start..middle]),
            _ => {}
        }
    }
    Ok(())
}
