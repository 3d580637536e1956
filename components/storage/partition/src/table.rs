//! A unit's partitions, whichever scheme lists them.

use std::ops::Range;

use usbstack_storage::{Disk, DiskId, DiskInfo, Error, ErrorKind, Result};

use crate::unit::{Unit, blocks};
use crate::{gpt, mbr};

/// How many partitions a message lists.
const MAX_LISTED: usize = 8;

#[derive(Clone)]
pub struct Partition {
    pub number: u32,
    /// In blocks, as the table says: it may pass the unit's end.
    pub span: Range<u64>,
    /// What it is for, if not for a user's files.
    pub role: Option<&'static str>,
    /// The table asks systems not to show it or not to mount it.
    pub hidden: bool,
    pub entry: Entry,
}

/// Where a partition is listed.
#[derive(Clone, Copy)]
pub enum Entry {
    Mbr { lba: u64, slot: usize },
    Gpt { index: usize },
}

#[derive(Default)]
pub struct Table {
    pub partitions: Vec<Partition>,
    /// The blocks that the table keeps for itself. Empty if there is no table.
    pub reserved: Vec<Range<u64>>,
    /// A block of it could not be read, so it may list more or other partitions.
    pub unreadable: Option<Error>,
    /// Damage that was worked around.
    pub warnings: Vec<String>,
}

impl Table {
    pub fn read<D: Disk>(unit: &mut Unit<D>) -> Result<Self> {
        match mbr::Record::read_first(unit) {
            Ok(None) => Ok(Self::default()),
            Ok(Some(record)) if record.protects_gpt() => gpt::read(unit),
            Ok(Some(record)) => mbr::read(unit, &record),
            Err(error) if error.kind == ErrorKind::Device => match gpt::read(unit) {
                Ok(table) => Ok(Self { unreadable: Some(error), ..table }),
                // The whole unit is not taken unasked: a format would then erase every partition.
                Err(Error { kind: ErrorKind::Damaged, .. }) => {
                    Err(error.context("the disk's partition table, if it has one, is unreadable"))
                }
                Err(error) => Err(error),
            },
            Err(error) => Err(error),
        }
    }

    fn check_whole(&self) -> Result<()> {
        self.unreadable.clone().map_or(Ok(()), |error| Err(error.context("part of the partition table is unreadable")))
    }

    pub fn is_absent(&self) -> bool {
        self.reserved.is_empty()
    }

    pub fn find(&self, number: u32, unit: &DiskInfo) -> Result<&Partition> {
        let Some(partition) = self.partitions.iter().find(|partition| partition.number == number) else {
            self.check_whole()?;
            return Err(ErrorKind::NoDisk.because(format!("no partition {number}: the disk has {}", self.summary())));
        };
        if !partition.starts_on(unit) {
            return Err(ErrorKind::Damaged.because(format!("partition {number} starts past the end of the disk")));
        }
        Ok(partition)
    }

    /// Never empty. A hidden one counts only if there is no other.
    pub fn data_partitions(&self, unit: &DiskInfo) -> Result<Vec<&Partition>> {
        let all = || self.partitions.iter().filter(|partition| partition.role.is_none());
        let only_hidden = all().all(|partition| partition.hidden);
        let data = || all().filter(|partition| only_hidden || !partition.hidden);
        let present: Vec<_> = data().filter(|partition| partition.starts_on(unit)).collect();
        match data().next() {
            Some(first) if present.is_empty() => self.find(first.number, unit).map(|first| vec![first]),
            Some(_) => Ok(present),
            None => {
                self.check_whole()?;
                Err(ErrorKind::NoDisk.because(format!("no data partition: the disk has {}", self.summary())))
            }
        }
    }

    /// Refuses a partition whose writes could destroy something else.
    pub fn check_writable(&self, partition: &Partition, unit: &DiskInfo) -> Result<()> {
        self.check_whole()?;
        let overlaps = |other: &Range<u64>| other.start < partition.span.end && partition.span.start < other.end;
        let mut others = self.partitions.iter().filter(|other| other.number != partition.number);
        let number = partition.number;
        if partition.passes_end_of(unit) {
            let cause = "the disk or image is too short for it, so it can be read but not written";
            return Err(
                ErrorKind::Damaged.because(format!("partition {number} runs past the end of the disk: {cause}"))
            );
        }
        let fault = if self.reserved.iter().any(overlaps) {
            "overlaps the partition table".into()
        } else if let Some(other) = others.find(|other| overlaps(&other.span)) {
            format!("overlaps partition {}", other.number)
        } else {
            return Ok(());
        };
        Err(ErrorKind::Damaged.because(format!("partition {number} {fault}; repair the table before writing")))
    }

    fn summary(&self) -> String {
        let name = |partition: &Partition| match partition.role {
            Some(role) => format!("{} ({role})", partition.number),
            None => partition.number.to_string(),
        };
        let names = self.partitions.iter().take(MAX_LISTED).map(name).collect::<Vec<_>>().join(", ");
        match self.partitions.len() {
            0 if self.is_absent() => "no partition table".into(),
            0 => "an empty partition table".into(),
            1 => format!("only partition {names}"),
            2..=MAX_LISTED => format!("partitions {names}"),
            count => format!("partitions {names} and {} more", count - MAX_LISTED),
        }
    }
}

impl Partition {
    fn starts_on(&self, unit: &DiskInfo) -> bool {
        self.span.start < blocks(unit)
    }

    pub fn passes_end_of(&self, unit: &DiskInfo) -> bool {
        self.span.end > blocks(unit)
    }

    /// The part of it that is on the unit, so that a cut-off image can still be read.
    pub fn info(&self, unit: &DiskInfo) -> DiskInfo {
        let [start, end] =
            [self.span.start, self.span.end].map(|lba| lba.min(blocks(unit)) * u64::from(unit.block_size));
        DiskInfo { id: DiskId { partition: self.number, ..unit.id }, start, size: end - start, ..unit.clone() }
    }

    /// Gives it the type that other systems expect of `format`.
    pub fn record_format<D: Disk>(&self, unit: &mut Unit<D>, format: &str) -> Result<()> {
        let Some(kind) = mbr::kind_of(format) else { return Ok(()) };
        // Firmware finds its FAT volume by the type.
        if self.role == Some(EFI_SYSTEM) && format.starts_with("fat") {
            return Ok(());
        }
        match self.entry {
            Entry::Mbr { lba, slot } => mbr::set_kind(unit, lba, slot, kind),
            Entry::Gpt { index } => {
                gpt::set_basic_data(unit, index)?;
                mbr::set_hybrid_kind(unit, &self.span, kind)
            }
        }
    }
}

pub const EFI_SYSTEM: &str = "EFI system";
