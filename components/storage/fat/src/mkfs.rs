//! Making an empty volume.

use std::ops::RangeInclusive;

use usbstack_clusterfs::{FIRST_CLUSTER, SLOT, Width, write_padded, write_zeros};
use usbstack_storage::{Disk, DiskInfo, ErrorKind, FormatOptions, Result};
use zerocopy::{FromZeros, IntoBytes};

use crate::boot::{self, BootSector, Fat32Parameters, FsInfo, Identity, MAX_FAT12_CLUSTERS, Parameters};
use crate::format::NO_LABEL;
use crate::set::{ShortEntry, VOLUME_ID};
use crate::short_name::{self, ShortName};

pub const NAMES: &[&str] = &["fat", "vfat", "fat12", "fat16", "fat32"];

const MAX_FAT16_CLUSTERS: u32 = 65524;
const MAX_CLUSTER_SIZE: u64 = 64 << 10;
const FIXED_DISK: u8 = 0xF8;
const FATS: u8 = 2;
const ROOT_ENTRIES: u16 = 512;
const INFO_SECTOR: u16 = 1;
/// `int 0x18`, which tells a BIOS to try the next disk, and an endless loop.
const BOOT_CODE: [u8; 4] = [0xCD, 0x18, 0xEB, 0xFE];

struct Kind {
    name: &'static str,
    width: Width,
    /// Other drivers tell the width by the number of clusters.
    clusters: RangeInclusive<u32>,
    /// The largest disk for which this is the usual choice.
    usual_up_to: u64,
}

static KINDS: [Kind; 3] = [
    Kind { name: "fat12", width: Width::Fat12, clusters: 1..=MAX_FAT12_CLUSTERS, usual_up_to: 16 << 20 },
    // Windows takes the two counts above FAT12's for FAT12 too.
    Kind {
        name: "fat16",
        width: Width::Fat16,
        clusters: MAX_FAT12_CLUSTERS + 3..=MAX_FAT16_CLUSTERS,
        usual_up_to: 512 << 20,
    },
    Kind { name: "fat32", width: Width::Fat32, clusters: MAX_FAT16_CLUSTERS + 1..=0x0FFF_FFF4, usual_up_to: u64::MAX },
];

pub struct Plan {
    boot: BootSector,
    name: &'static str,
}

fn label(text: &str) -> Result<ShortName> {
    let padded = format!("{:11}", text.to_ascii_uppercase());
    let allowed =
        !text.starts_with(' ') && text.chars().all(|character| character == ' ' || short_name::allowed(character));
    let label = padded.as_bytes().try_into().ok().filter(|_| allowed);
    let label =
        label.ok_or_else(|| ErrorKind::InvalidName.because("a FAT label has at most 11 ASCII letters and digits"))?;
    Ok(if text.is_empty() { NO_LABEL } else { label })
}

impl Plan {
    pub fn new(disk: &DiskInfo, options: &FormatOptions) -> Result<Self> {
        let (label, sector) = (label(&options.label)?, u64::from(disk.block_size));
        let by_size = KINDS.iter().all(|kind| kind.name != options.format);
        let usual = |kind: &&Kind| by_size && disk.size <= kind.usual_up_to;
        let kinds = KINDS.iter().filter(|kind| kind.name == options.format || usual(kind));
        // From Windows' choice for FAT32 upwards, and then downwards, until the number of clusters suits the width.
        let preferred = (disk.size >> 21).next_power_of_two().clamp(4 << 10, 32 << 10);
        let mut sizes: Vec<_> = (sector.ilog2()..=MAX_CLUSTER_SIZE.ilog2()).map(|shift| 1u64 << shift).collect();
        sizes.sort_by_key(|&size| (size < preferred, size.abs_diff(preferred)));
        sizes.retain(|&size| options.cluster_size.is_none_or(|wanted| size == wanted.into()));
        for kind in kinds {
            if let Some(mut boot) = sizes.iter().find_map(|&cluster| lay_out(disk, kind, cluster)) {
                let mut file_system_type = [b' '; 8];
                file_system_type[..kind.name.len()].copy_from_slice(kind.name.to_ascii_uppercase().as_bytes());
                let (signature, serial) = (boot::EXTENDED_SIGNATURE, options.serial.into());
                boot.identity =
                    Some(Identity { drive_number: 0x80, state: 0, signature, serial, label, file_system_type });
                return Ok(Self { boot, name: kind.name });
            }
        }
        let clusters = options.cluster_size.map(|size| format!(" with {size}-byte clusters")).unwrap_or_default();
        let message =
            format!("{}{clusters} does not suit a disk of {} bytes", options.format.to_uppercase(), disk.size);
        Err(ErrorKind::InvalidArgument.because(message))
    }

    pub fn write(self, disk: &mut impl Disk) -> Result<&'static str> {
        let geometry = self.boot.geometry()?;
        let (table, sector) = (geometry.table, u64::from(geometry.sector_size));
        let root_in_heap = u32::from(self.boot.fat32.is_some());
        write_zeros(disk, 0..geometry.offset_of(FIRST_CLUSTER + root_in_heap))?;

        // The first entry has the media byte. The second, and that of FAT32's root, end a chain.
        let end = u128::from(table.width.end_of_chain());
        let entries = (0..FIRST_CLUSTER + root_in_heap).map(|entry| end << (u64::from(entry) * table.width.bits()));
        let start = entries.sum::<u128>() & !0xFF | u128::from(FIXED_DISK);
        for distance in [0].iter().chain(&geometry.mirrors) {
            write_padded(disk, table.offset + distance, &start.to_le_bytes())?;
        }
        if let Some(name) = self.boot.identity.as_ref().map(|identity| identity.label).filter(|&name| name != NO_LABEL)
        {
            let root = geometry.heap_offset - geometry.root.size;
            write_padded(disk, root, ShortEntry { name, attributes: VOLUME_ID, ..FromZeros::new_zeroed() }.as_bytes())?;
        }

        // The boot sector makes it a volume, so it goes last.
        disk.flush()?;
        let boot_sector = self.boot_sector();
        if self.boot.fat32.is_some() {
            let [lead_signature, signature] = FsInfo::SIGNATURES;
            let (free_count, next_free) = ((table.clusters - 1).into(), FIRST_CLUSTER.into());
            let trail_signature = [0, 0, 0x55, 0xAA];
            let info =
                FsInfo { lead_signature, signature, free_count, next_free, trail_signature, ..FromZeros::new_zeroed() };
            for copy in [0, boot::BACKUP_SECTOR] {
                write_padded(disk, u64::from(copy + INFO_SECTOR) * sector, info.as_bytes())?;
            }
            write_padded(disk, u64::from(boot::BACKUP_SECTOR) * sector, &boot_sector)?;
        }
        write_padded(disk, 0, &boot_sector)?;
        Ok(self.name)
    }

    fn boot_sector(&self) -> Vec<u8> {
        let BootSector { parameters, fat32, identity } = &self.boot;
        let mut sector = parameters.as_bytes().to_vec();
        sector.extend(fat32.as_slice().as_bytes());
        sector.extend(identity.as_slice().as_bytes());
        let jump_to_code = [0xEB, sector.len() as u8 - 2, 0x90];
        sector[..jump_to_code.len()].copy_from_slice(&jump_to_code);
        sector.extend(BOOT_CODE);
        sector.resize(boot::SIZE - 2, 0);
        sector.extend([0x55, 0xAA]);
        sector
    }
}

/// `None` if these clusters give a number that the width does not allow.
fn lay_out(disk: &DiskInfo, kind: &Kind, cluster: u64) -> Option<BootSector> {
    let (sector, is_fat32) = (u64::from(disk.block_size), kind.width == Width::Fat32);
    let sectors = u32::try_from(disk.size / sector).ok()?;
    let fat_size = kind.width.table_size((disk.size / cluster) as u32).next_multiple_of(sector);
    let (least_reserved, root_entries) = if is_fat32 { (32, 0) } else { (1, ROOT_ENTRIES) };
    let tables = u64::from(FATS) * fat_size + u64::from(root_entries) * SLOT as u64;
    // Flash is slow if clusters straddle its pages.
    let heap_offset = (least_reserved * sector + tables).next_multiple_of(cluster);
    if !kind.clusters.contains(&((disk.size.checked_sub(heap_offset)? / cluster) as u32)) {
        return None;
    }
    let few_sectors = u16::try_from(sectors).ok().filter(|_| !is_fat32);
    let parameters = Parameters {
        jump_boot: [0; 3],
        // The name that old drivers are least likely to object to.
        oem_name: *b"MSWIN4.1",
        bytes_per_sector: (sector as u16).into(),
        sectors_per_cluster: (cluster / sector) as u8,
        reserved_sectors: (((heap_offset - tables) / sector) as u16).into(),
        number_of_fats: FATS,
        root_entries: root_entries.into(),
        total_sectors_16: few_sectors.unwrap_or(0).into(),
        media: FIXED_DISK,
        fat_size_16: if is_fat32 { 0 } else { (fat_size / sector) as u16 }.into(),
        sectors_per_track: 63.into(),
        heads: 255.into(),
        hidden_sectors: u32::try_from(disk.start / sector).unwrap_or(0).into(),
        total_sectors_32: few_sectors.map_or(sectors, |_| 0).into(),
    };
    let fat32 = is_fat32.then(|| Fat32Parameters {
        fat_size_32: ((fat_size / sector) as u32).into(),
        root_cluster: FIRST_CLUSTER.into(),
        info_sector: INFO_SECTOR.into(),
        backup_sector: boot::BACKUP_SECTOR.into(),
        ..FromZeros::new_zeroed()
    });
    Some(BootSector { parameters, fat32, identity: None })
}
