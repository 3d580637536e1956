//! A unit's table as a whole, for programs that show it or choose from it.

use usbstack_storage::{Disk, DiskInfo, Error, Result};

use crate::table::{Entry, Table};
use crate::unit::Unit;

/// How a unit is divided.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Layout {
    /// "MBR" or "GPT". `None` if there is no table.
    pub scheme: Option<&'static str>,
    /// In the order of their numbers.
    pub partitions: Vec<Listed>,
    /// Why part of the table could not be read, in which case it may have more partitions.
    pub unreadable: Option<Error>,
    /// Damage that was worked around, in a line each.
    pub warnings: Vec<String>,
}

/// One entry of a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listed {
    /// The part of it that is on the unit, which can be none.
    pub disk: DiskInfo,
    /// What it is for, such as "EFI system", if not for a user's files.
    pub role: Option<&'static str>,
    /// Whether the table asks systems not to show it or not to mount it.
    pub hidden: bool,
}

impl Layout {
    /// Reads the table of a whole unit.
    pub fn read(unit: impl Disk) -> Result<Self> {
        let mut unit = Unit::new(unit)?;
        let table = Table::read(&mut unit)?;
        let is_mbr = table.partitions.first().is_some_and(|first| matches!(first.entry, Entry::Mbr { .. }));
        let listed = table.partitions.iter().map(|partition| Listed {
            disk: partition.info(&unit.info),
            role: partition.role,
            hidden: partition.hidden,
        });
        // Without entries, block 0 is not taken for an MBR.
        let scheme = (!table.is_absent()).then_some(if is_mbr { "MBR" } else { "GPT" });
        let cut_short = table.partitions.iter().find(|partition| partition.passes_end_of(&unit.info));
        let cut_short = cut_short.map(|first| format!("the disk or image ends before partition {} does", first.number));
        let warnings = table.warnings.iter().cloned().chain(cut_short).collect();
        Ok(Self { scheme, partitions: listed.collect(), unreadable: table.unreadable.clone(), warnings })
    }
}
