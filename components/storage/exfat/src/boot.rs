//! The main and backup boot regions (section 3).

use std::mem::offset_of;

use usbstack_clusterfs::{Geometry, Layout, Store, Stream, Table, Width, damaged, identify};
use usbstack_storage::{Disk, Error, ErrorKind, Result};
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::checksum32;

pub const NAME: [u8; 8] = *b"EXFAT   ";
pub const SIGNATURE: u16 = 0xAA55;
/// The last is the checksum's.
pub const REGION_SECTORS: usize = 12;
pub const SECTOR_SHIFTS: std::ops::RangeInclusive<u8> = 9..=12;
pub const MAX_CLUSTER_SHIFT: u8 = 25;

pub const FLAGS_OFFSET: usize = offset_of!(BootSector, volume_flags);
pub const PERCENT_IN_USE_OFFSET: usize = offset_of!(BootSector, percent_in_use);
const ACTIVE_FAT: u16 = 1;
const VOLUME_DIRTY: u16 = 2;

/// Section 3.1.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct BootSector {
    pub jump_boot: [u8; 3],
    pub file_system_name: [u8; 8],
    pub must_be_zero: [u8; 53],
    pub partition_offset: U64,
    pub volume_length: U64,
    pub fat_offset: U32,
    pub fat_length: U32,
    pub cluster_heap_offset: U32,
    pub cluster_count: U32,
    pub first_cluster_of_root_directory: U32,
    pub volume_serial_number: U32,
    /// Minor, then major.
    pub file_system_revision: [u8; 2],
    pub volume_flags: U16,
    pub bytes_per_sector_shift: u8,
    pub sectors_per_cluster_shift: u8,
    pub number_of_fats: u8,
    pub drive_select: u8,
    pub percent_in_use: u8,
    pub reserved: [u8; 7],
    pub boot_code: [u8; 390],
    pub boot_signature: U16,
}

/// Section 3.4. It leaves out the fields that change while the volume is in use.
pub fn checksum(sectors: &[u8]) -> u32 {
    let covered = |(index, _): &(usize, &u8)| ![FLAGS_OFFSET, FLAGS_OFFSET + 1, PERCENT_IN_USE_OFFSET].contains(index);
    checksum32(sectors.iter().enumerate().filter(covered).map(|(_, &byte)| byte))
}

/// The boot sector to go by and, if that is the backup, what is wrong with the main one.
pub fn find<D: Disk>(store: &mut Store<D>) -> Result<Option<(BootSector, Option<Error>)>> {
    let fault = match region(store, 0) {
        Ok(Some(main)) => return Ok(Some((main, None))),
        // Formatting as something else can leave our backup behind.
        Ok(None) if identify(store)?.is_some() => return Ok(None),
        Ok(None) => None,
        Err(error) if matches!(error.kind, ErrorKind::Damaged | ErrorKind::Device) => Some(error),
        Err(error) => return Err(error),
    };
    for shift in SECTOR_SHIFTS {
        match region(store, (REGION_SECTORS as u64) << shift) {
            Ok(Some(backup)) if backup.bytes_per_sector_shift == shift => {
                return Ok(Some((backup, fault.or_else(|| Some(damaged("its boot sector is missing"))))));
            }
            Err(error) if !matches!(error.kind, ErrorKind::Damaged | ErrorKind::Device) => return Err(error),
            _ => {}
        }
    }
    fault.map_or(Ok(None), Err)
}

pub fn region<D: Disk>(store: &mut Store<D>, offset: u64) -> Result<Option<BootSector>> {
    let sector =
        store.peek(offset, size_of::<BootSector>())?.and_then(|bytes| BootSector::read_from_bytes(&bytes).ok());
    let Some(boot) = sector.filter(|boot| boot.file_system_name == NAME) else { return Ok(None) };
    if boot.boot_signature != SIGNATURE || !SECTOR_SHIFTS.contains(&boot.bytes_per_sector_shift) {
        return Err(damaged("its exFAT boot sector is invalid"));
    }
    let mut region = vec![0; REGION_SECTORS << boot.bytes_per_sector_shift];
    store.read(offset, &mut region, 0)?;
    let (sectors, stored) = region.split_at((REGION_SECTORS - 1) << boot.bytes_per_sector_shift);
    let sum = checksum(sectors).to_le_bytes();
    if stored.chunks(sum.len()).any(|copy| copy != sum) {
        return Err(damaged("its exFAT boot checksum is wrong"));
    }
    Ok(Some(boot))
}

impl BootSector {
    pub fn is_dirty(&self) -> bool {
        self.volume_flags.get() & VOLUME_DIRTY != 0
    }

    /// Which table and bitmap are in use, of the two that TexFAT has.
    pub fn active_fat(&self) -> u8 {
        (self.number_of_fats == 2 && self.volume_flags.get() & ACTIVE_FAT != 0).into()
    }

    pub fn geometry(&self) -> Result<Geometry> {
        let [minor, major] = self.file_system_revision;
        if major != 1 {
            return Err(ErrorKind::Unsupported.because(format!("this is exFAT {major}.{minor:02}; only 1.x is known")));
        }
        let bytes = |sectors: U32| u64::from(sectors.get()) << self.bytes_per_sector_shift;
        let (fat_offset, fat_length) = (bytes(self.fat_offset), bytes(self.fat_length));
        let (heap_offset, clusters) = (bytes(self.cluster_heap_offset), self.cluster_count.get());
        let cluster_shift = self.bytes_per_sector_shift.saturating_add(self.sectors_per_cluster_shift);
        let faults = [
            (cluster_shift > MAX_CLUSTER_SHIFT, "cluster size"),
            (!(1..=2).contains(&self.number_of_fats), "number of FATs"),
            (!(1..=Width::Exfat.max_clusters()).contains(&clusters), "cluster count"),
            (self.fat_offset < 2 * REGION_SECTORS as u32, "FAT offset"),
            (fat_length < Width::Exfat.table_size(clusters), "FAT length"),
            (heap_offset < fat_offset + fat_length * u64::from(self.number_of_fats), "cluster heap offset"),
        ];
        if let Some((_, field)) = faults.iter().find(|(wrong, _)| *wrong) {
            return Err(damaged(format!("the exFAT boot sector has an impossible {field}")));
        }
        Ok(Geometry {
            sector_size: 1 << self.bytes_per_sector_shift,
            cluster_size: 1 << cluster_shift,
            heap_offset,
            table: Table {
                offset: fat_offset + fat_length * u64::from(self.active_fat()),
                width: Width::Exfat,
                clusters,
            },
            mirrors: Vec::new(),
            root: Stream::new(self.first_cluster_of_root_directory.get(), Layout::OpenChain, 0),
            dirty_flag: (FLAGS_OFFSET as u64, VOLUME_DIRTY as u8),
        })
    }
}
