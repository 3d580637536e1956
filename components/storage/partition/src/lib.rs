//! A block layer that turns MBR and GPT partitions into disks, numbered as Linux numbers them.

#![deny(missing_docs)]

mod gpt;
mod layout;
mod mbr;
mod new_table;
mod table;
mod unit;
mod window;

use usbstack_storage::{Block, DiskId, DiskInfo, Error, ErrorKind, OpenOptions, Result, Selector};

pub use layout::{Layout, Listed};
pub use new_table::{NewTable, Scheme};
use table::Table;
use unit::Unit;
pub use window::Window;

/// The number of a whole unit.
const WHOLE: u32 = 0;

/// The partitions of the units that a [`Block`] offers.
pub struct Partitions<B>(pub B);

impl<B: Block> Partitions<B> {
    fn disks_on(&self, id: DiskId, number: Option<u32>) -> Result<Vec<DiskInfo>> {
        let mut unit = Unit::new(self.0.open(id, OpenOptions::default())?)?;
        let table = Table::read(&mut unit)?;
        let partitions = match number {
            Some(number) => vec![table.find(number, &unit.info)?],
            None if table.is_absent() => return Ok(vec![unit.info]),
            None => table.data_partitions(&unit.info)?,
        };
        Ok(partitions.into_iter().map(|partition| partition.info(&unit.info)).collect())
    }
}

impl<B: Block> Block for Partitions<B> {
    type Disk = Window<B::Disk>;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        let units = self.0.list_disks(Selector { partition: Some(WHOLE), ..selector })?;
        if selector.partition == Some(WHOLE) {
            return Ok(units);
        }
        let mut disks = Vec::new();
        let mut first_error = None;
        for unit in units {
            match self.disks_on(unit.id, selector.partition) {
                Ok(found) => disks.extend(found),
                Err(error @ Error { kind: ErrorKind::Interrupted, .. }) => return Err(error),
                // One bad card in a reader does not hide the others.
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        match first_error {
            Some(error) if disks.is_empty() => Err(error),
            _ => Ok(disks),
        }
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Self::Disk> {
        let mut unit = Unit::new(self.0.open(DiskId { partition: WHOLE, ..id }, options)?)?;
        if id.partition == WHOLE {
            return Ok(Window::new(unit, None, options.write));
        }
        let table = Table::read(&mut unit)?;
        let partition = table.find(id.partition, &unit.info)?;
        if options.write {
            table.check_writable(partition, &unit.info)?;
        }
        Ok(Window::new(unit, Some(partition.clone()), options.write))
    }
}
