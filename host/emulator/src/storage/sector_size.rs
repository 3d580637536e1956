//! The sector size of the disk that an image was taken from.
//!
//! This runs outside the sandbox, so it only compares a bounded number of fields at fixed offsets.

use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U32, U64};

use super::Medium;

/// Smallest first, which wins where an image has marks of several, as a hybrid ISO does.
const SIZES: [u32; 4] = [512, 1024, 2048, 4096];
const BOOT_SIGNATURE: [u8; 2] = [0x55, 0xaa];
const PROTECTIVE: u8 = 0xee;
const EXTENDED: [u8; 3] = [0x05, 0x0f, 0x85];
const JUMPS: [u8; 2] = [0xeb, 0xe9];

/// What FAT, NTFS and exFAT keep where, in their first sector.
#[derive(FromBytes)]
#[repr(C)]
struct BootSector {
    jump: [u8; 3],
    name: [u8; 8],
    bytes_per_sector: U16,
    _between: [u8; 95],
    exfat_sector_shift: u8,
}

#[derive(FromBytes)]
#[repr(C)]
struct Mbr {
    _code: [u8; 446],
    entries: [MbrEntry; 4],
    signature: [u8; 2],
}

#[derive(Clone, Copy, FromBytes)]
#[repr(C)]
struct MbrEntry {
    _status_and_chs: [u8; 4],
    kind: u8,
    _last_chs: [u8; 3],
    start: U32,
    length: U32,
}

#[derive(FromBytes)]
#[repr(C)]
struct GptHeader {
    signature: [u8; 8],
    _between: [u8; 16],
    own_sector: U64,
}

impl Medium {
    /// The sector size that its contents state: by where its GPT header lies, or in the boot sector of the whole
    /// disk or of an MBR partition. `None` if they do not say.
    pub fn stated_sector_size(&mut self) -> Option<u32> {
        let entries = self.entries_at(0);
        let stated = if entries.iter().any(|entry| entry.kind == PROTECTIVE) {
            self.by_gpt()
        } else {
            // Some boot loaders leave a volume's fields in the MBR, so its partitions come first.
            self.by_partitions(&entries).or_else(|| self.boot_sector_at(0))
        };
        stated.filter(|&size| u64::from(size) <= self.size)
    }

    fn by_gpt(&mut self) -> Option<u32> {
        let length = self.size;
        let primaries = SIZES.map(|size| (size, 1));
        let backups = SIZES.map(|size| (size, (length / u64::from(size)).saturating_sub(1)));
        primaries.into_iter().chain(backups).find_map(|(size, sector)| {
            let header: GptHeader = self.field_at(sector * u64::from(size))?;
            (header.signature == *b"EFI PART" && header.own_sector == sector).then_some(size)
        })
    }

    /// An MBR counts in sectors and does not say their size, so a boot sector must be where its own size puts it.
    fn by_partitions(&mut self, entries: &[MbrEntry]) -> Option<u32> {
        SIZES.into_iter().find(|&size| {
            entries.iter().any(|entry| {
                let offset = |entry: &MbrEntry| u64::from(entry.start.get()) * u64::from(size);
                let mut start = offset(entry);
                if EXTENDED.contains(&entry.kind) {
                    start += self.entries_at(start).first().map_or(0, offset);
                }
                // A volume's sectors may be larger than those of a 512-byte disk.
                self.boot_sector_at(start).is_some_and(|stated| stated == size || size == SIZES[0])
            })
        })
    }

    /// Those that are in use.
    fn entries_at(&mut self, offset: u64) -> Vec<MbrEntry> {
        let table = self.field_at::<Mbr>(offset).filter(|table| table.signature == BOOT_SIGNATURE);
        let entries = table.into_iter().flat_map(|table| table.entries);
        entries.filter(|entry| entry.kind != 0 && entry.start != 0 && entry.length != 0).collect()
    }

    fn boot_sector_at(&mut self, offset: u64) -> Option<u32> {
        let boot = self.field_at::<BootSector>(offset).filter(|boot| JUMPS.contains(&boot.jump[0]))?;
        let size = match &boot.name {
            b"EXFAT   " => 1u32.checked_shl(boot.exfat_sector_shift.into())?,
            _ => boot.bytes_per_sector.get().into(),
        };
        SIZES.contains(&size).then_some(size)
    }

    fn field_at<T: FromBytes>(&mut self, offset: u64) -> Option<T> {
        T::read_from_bytes(&self.read(offset, size_of::<T>()).ok()?).ok()
    }
}
