//! The master boot record (UEFI 2.10, section 5.2) and its chain of extended boot records.

use std::ops::Range;

use usbstack_storage::{Disk, ErrorKind, Result};
use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::table::{self, EFI_SYSTEM, Partition, Table};
use crate::unit::{Unit, blocks};

const SIGNATURE: [u8; 2] = [0x55, 0xAA];
const PROTECTIVE: u8 = 0xEE;
const EXFAT_OR_NTFS: u8 = 0x07;
/// `int 18h`, which has a BIOS try its next device, and then a loop.
const BOOT_NEXT_DEVICE: [u8; 4] = [0xCD, 0x18, 0xEB, 0xFE];
const DISK_SIGNATURE: Range<usize> = 440..444;
/// Head 254, sector 63 and cylinder 1023, which stands for any later block too.
const LAST_CHS: [u8; 3] = [0xFE, 0xFF, 0xFF];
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

/// A block's head, sector and cylinder, with 255 heads and 63 sectors. Some cameras still check these.
fn chs(lba: u64) -> [u8; 3] {
    match (lba / (255 * 63), lba / 63 % 255, lba % 63 + 1) {
        (1024.., ..) => LAST_CHS,
        (cylinder, head, sector) => [head as u8, (cylinder >> 8 << 6 | sector) as u8, cylinder as u8],
    }
}

impl Entry {
    /// `span` must end by block 2^32.
    fn new(os_type: u8, span: Range<u64>) -> Self {
        let (starting_lba, size_in_lba) = ((span.start as u32).into(), ((span.end - span.start) as u32).into());
        let (starting_chs, ending_chs) = (chs(span.start), chs(span.end - 1));
        Self { boot_indicator: 0, starting_chs, os_type, ending_chs, starting_lba, size_in_lba }
    }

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

/// Writes a table with one partition. Its type is exFAT's, until a file system says what it is.
pub fn create<D: Disk>(unit: &mut Unit<D>, span: Range<u64>, disk_signature: [u8; 4]) -> Result<()> {
    write_first(unit, Entry::new(EXFAT_OR_NTFS, span), disk_signature)
}

/// 5.2.3.
pub fn protect_gpt<D: Disk>(unit: &mut Unit<D>) -> Result<()> {
    let span = 1..blocks(&unit.info).min(1 << u32::BITS);
    let mut entry = Entry::new(PROTECTIVE, span);
    if entry.ending_chs == LAST_CHS {
        entry.ending_chs = [0xFF; 3];
    }
    write_first(unit, entry, [0; 4])
}

fn write_first<D: Disk>(unit: &mut Unit<D>, entry: Entry, disk_signature: [u8; 4]) -> Result<()> {
    let mut record = Record { signature: SIGNATURE, ..Record::new_zeroed() };
    record.boot_code[..BOOT_NEXT_DEVICE.len()].copy_from_slice(&BOOT_NEXT_DEVICE);
    record.boot_code[DISK_SIGNATURE].copy_from_slice(&disk_signature);
    record.entries[0] = entry;
    let mut block = record.as_bytes().to_vec();
    block.resize(unit.info.block_size as usize, 0);
    unit.write(0, &block)
}

/// The partition type of a file system.
pub fn kind_of(format: &str) -> Option<u8> {
    match format {
        "exfat" | "ntfs" => Some(EXFAT_OR_NTFS),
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
