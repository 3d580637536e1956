//! The master boot record (UEFI 2.10, section 5.2) and its chain of extended boot records.

use std::ops::Range;

use usbstack_storage::{Disk, ErrorKind, Result};
use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::table::{self, EFI_SYSTEM, Partition, Table};
use crate::unit::Unit;

const SIGNATURE: [u8; 2] = [0x55, 0xAA];
const PROTECTIVE: u8 = 0xEE;
const EXTENDED: [u8; 3] = [0x05, 0x0F, 0x85];
/// The types of FAT, NTFS and exFAT, each with 0x10 added.
const HIDDEN: [u8; 7] = [0x11, 0x14, 0x16, 0x17, 0x1B, 0x1C, 0x1E];
const FIRST_LOGICAL: u32 = 5;
/// Linux stops at partition 255.
const MAX_EXTENDED_RECORDS: usize = 256;

/// 5.2.1. It takes the first 512 bytes of a block of any size.
#[derive(FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Record {
    boot_code: [u8; 446],
    entries: [Entry; 4],
    signature: [u8; 2],
}

#[derive(FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
struct Entry {
    boot_indicator: u8,
    starting_chs: [u8; 3],
    os_type: u8,
    ending_chs: [u8; 3],
    starting_lba: U32,
    size_in_lba: U32,
}

impl Record {
    fn read<D: Disk>(unit: &mut Unit<D>, lba: u64) -> Result<Option<Self>> {
        let record = unit.read(lba, size_of::<Self>())?.and_then(|block| Some(Self::read_from_prefix(&block).ok()?.0));
        Ok(record.filter(|record| record.signature == SIGNATURE))
    }

    /// `None` if block 0 is no partition table. A volume's boot sector has the same signature; where the entries
    /// would be, it has text, zeros, or one entry that describes the volume itself.
    pub fn read_first<D: Disk>(unit: &mut Unit<D>) -> Result<Option<Self>> {
        Ok(Self::read(unit, 0)?.filter(|record| {
            record.entries.iter().all(|entry| matches!(entry.boot_indicator, 0x00 | 0x80))
                && (record.protects_gpt() || record.used().any(|(_, entry)| entry.starting_lba != 0))
        }))
    }

    /// 5.2.3. A hybrid has other entries beside this one.
    pub fn protects_gpt(&self) -> bool {
        self.entries.iter().any(|entry| entry.os_type == PROTECTIVE)
    }

    fn used(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.entries.iter().enumerate().filter(|(_, entry)| entry.size_in_lba != 0)
    }
}

impl Entry {
    fn is_extended(&self) -> bool {
        EXTENDED.contains(&self.os_type)
    }

    fn span(&self, base: u64) -> Range<u64> {
        let start = base + u64::from(self.starting_lba.get());
        start..start + u64::from(self.size_in_lba.get())
    }

    /// The partition that this entry lists, in `slot` of the record at block `lba`.
    fn partition(&self, number: u32, lba: u64, slot: usize) -> Partition {
        let mut span = self.span(lba);
        let role = match self.os_type {
            _ if self.is_extended() => {
                // As in Linux, its number leads to its first record only.
                span.end = span.start + 1;
                Some("extended")
            }
            _ if span.start == 0 => Some("boot image"),
            0x27 => Some("recovery"),
            0x82 => Some("swap"),
            0xEF => Some(EFI_SYSTEM),
            _ => None,
        };
        Partition { number, span, role, hidden: HIDDEN.contains(&self.os_type), entry: table::Entry::Mbr { lba, slot } }
    }
}

/// Primary partitions take the number of their slot, and logical ones count on from 5.
pub fn read<D: Disk>(unit: &mut Unit<D>, master: &Record) -> Result<Table> {
    let mut partitions: Vec<_> = master.used().map(|(slot, entry)| entry.partition(slot as u32 + 1, 0, slot)).collect();
    let mut records = vec![0];
    let (mut number, mut unreadable, mut warnings) = (FIRST_LOGICAL, None, Vec::new());
    for extended in master.used().filter(|(_, entry)| entry.is_extended()).map(|(_, entry)| entry.span(0)) {
        let mut next = Some(extended.start);
        // A chain that breaks or loops keeps the partitions before the fault.
        while let Some(lba) = next {
            if records.len() > MAX_EXTENDED_RECORDS || records.contains(&lba) {
                warnings.push(broken_chain(lba));
                break;
            }
            let record = match Record::read(unit, lba) {
                Err(error) if error.kind == ErrorKind::Device => {
                    unreadable = Some(error);
                    break;
                }
                record => record?,
            };
            let Some(record) = record else {
                warnings.push(broken_chain(lba));
                break;
            };
            records.push(lba);
            // Some tools leave junk in the last two slots.
            let plausible = |slot: usize, entry: &Entry| slot < 2 || entry.span(lba).end <= extended.end;
            for (slot, entry) in record.used().filter(|(slot, entry)| !entry.is_extended() && plausible(*slot, entry)) {
                partitions.push(entry.partition(number, lba, slot));
                number += 1;
            }
            // A logical partition counts from its own record, but a link from the extended partition's start.
            next =
                record.used().find(|(_, entry)| entry.is_extended()).map(|(_, link)| link.span(extended.start).start);
        }
    }
    Ok(Table { partitions, reserved: records.into_iter().map(|lba| lba..lba + 1).collect(), unreadable, warnings })
}

fn broken_chain(lba: u64) -> String {
    format!("the chain of logical partitions is broken at block {lba}, so there may be more of them")
}

/// The partition type of a file system.
pub fn kind_of(format: &str) -> Option<u8> {
    match format {
        "exfat" | "ntfs" => Some(0x07),
        "fat12" => Some(0x01),
        "fat16" => Some(0x0E),
        "fat" | "fat32" => Some(0x0C),
        _ => None,
    }
}

pub fn set_kind<D: Disk>(unit: &mut Unit<D>, lba: u64, slot: usize, kind: u8) -> Result<()> {
    if let Some(mut block) = unit.read(lba, size_of::<Record>())?
        && let Ok((record, _)) = Record::mut_from_prefix(&mut block)
        && record.entries[slot].os_type != kind
    {
        record.entries[slot].os_type = kind;
        unit.write(lba, &block)?;
    }
    Ok(())
}

/// Keeps a hybrid MBR's copy of a GPT partition in step.
pub fn set_hybrid_kind<D: Disk>(unit: &mut Unit<D>, span: &Range<u64>, kind: u8) -> Result<()> {
    let Some(master) = Record::read(unit, 0)? else { return Ok(()) };
    let copy = master.used().find(|(_, entry)| entry.os_type != PROTECTIVE && entry.span(0) == *span);
    copy.map_or(Ok(()), |(slot, _)| set_kind(unit, 0, slot, kind))
}
