//! Making an empty volume: the bitmap, the up-case table and the root folder, in that order from cluster 2.

use usbstack_clusterfs::{FIRST_CLUSTER, Slot, Width, name, write_padded, write_zeros};
use usbstack_storage::{Disk, DiskInfo, ErrorKind, FormatOptions, Result};
use zerocopy::{FromZeros, IntoBytes, transmute};

use crate::boot::{self, BootSector, MAX_CLUSTER_SHIFT, REGION_SECTORS};
use crate::entries::{ALLOCATION_BITMAP, MAX_LABEL, SystemTable, UP_CASE_TABLE, VOLUME_LABEL, VolumeLabel};
use crate::{checksum32, up_case};

/// Section 3.1.5.
const MIN_SIZE: u64 = 1 << 20;
/// Section 3.1.9's advice. It also bounds the bitmap and its chain, which are built in memory.
const MAX_CLUSTERS: u64 = (1 << 24) - 2;
/// Flash is fastest when the table and the heap start on an erase block.
const ALIGNMENT: u64 = 1 << 20;
const MEDIA_ENTRY: u32 = 0xFFFF_FFF8;
const HALT: u8 = 0xF4;

pub struct Plan {
    boot: BootSector,
    label: VolumeLabel,
    up_case: Vec<u8>,
    /// The clusters of the bitmap, the up-case table and the root.
    lengths: [u32; 3],
}

/// Windows' choice, or larger if that gives too many clusters.
fn default_cluster_size(size: u64) -> u64 {
    let usual = match size {
        ..=0x1000_0000 => 4 << 10,
        0x1000_0001..=0x8_0000_0000 => 32 << 10,
        _ => 128 << 10,
    };
    size.div_ceil(MAX_CLUSTERS).next_power_of_two().clamp(usual, 1 << MAX_CLUSTER_SHIFT)
}

fn label(text: &str) -> Result<VolumeLabel> {
    let units: Vec<_> = text.encode_utf16().collect();
    if units.len() > MAX_LABEL || text.contains(name::forbidden) {
        let message = format!("an exFAT label has at most {MAX_LABEL} characters, and none of \"*/:<>?\\|");
        return Err(ErrorKind::InvalidName.because(message));
    }
    let padded = std::array::from_fn(|index| units.get(index).copied().unwrap_or(0).into());
    Ok(VolumeLabel { entry_type: VOLUME_LABEL, character_count: units.len() as u8, units: padded, reserved: [0; 8] })
}

impl Plan {
    pub fn new(disk: &DiskInfo, options: &FormatOptions) -> Result<Self> {
        let refuse = |message: String| Err(ErrorKind::InvalidArgument.because(message));
        let (size, sector) = (disk.size, u64::from(disk.block_size));
        let cluster = options.cluster_size.map_or_else(|| default_cluster_size(size), u64::from);
        if !cluster.is_power_of_two() || !(sector..=1 << MAX_CLUSTER_SHIFT).contains(&cluster) {
            return refuse(format!("a cluster is a power of two from {sector} bytes to 32 MiB, not {cluster}"));
        }
        if size / cluster > MAX_CLUSTERS {
            return refuse(format!("{cluster}-byte clusters are too small for a disk of {size} bytes"));
        }
        let alignment = if size >= 64 * ALIGNMENT { ALIGNMENT } else { cluster.min(ALIGNMENT) };
        let fat_offset = (2 * REGION_SECTORS as u64 * sector).next_multiple_of(alignment);
        let fat_length = Width::Exfat.table_size((size / cluster) as u32).next_multiple_of(sector);
        let heap_offset = (fat_offset + fat_length).next_multiple_of(alignment);
        let clusters = size.saturating_sub(heap_offset) / cluster;
        let up_case = up_case::recommended();
        let lengths = [clusters.div_ceil(8), up_case.len() as u64, 1].map(|bytes| bytes.div_ceil(cluster) as u32);
        let used: u32 = lengths.iter().sum();
        if size < MIN_SIZE || clusters <= used.into() {
            return refuse(format!("a disk of {size} bytes is too small for exFAT with {cluster}-byte clusters"));
        }
        let sectors = |bytes: u64| ((bytes / sector) as u32).into();
        let boot = BootSector {
            jump_boot: [0xEB, 0x76, 0x90],
            file_system_name: boot::NAME,
            partition_offset: (disk.start / sector).into(),
            volume_length: (size / sector).into(),
            fat_offset: sectors(fat_offset),
            fat_length: sectors(fat_length),
            cluster_heap_offset: sectors(heap_offset),
            cluster_count: (clusters as u32).into(),
            first_cluster_of_root_directory: (FIRST_CLUSTER + used - 1).into(),
            volume_serial_number: options.serial.into(),
            file_system_revision: [0, 1],
            bytes_per_sector_shift: sector.ilog2() as u8,
            sectors_per_cluster_shift: (cluster / sector).ilog2() as u8,
            number_of_fats: 1,
            drive_select: 0x80,
            percent_in_use: (u64::from(used) * 100 / clusters) as u8,
            boot_code: [HALT; _],
            boot_signature: boot::SIGNATURE.into(),
            ..BootSector::new_zeroed()
        };
        Ok(Self { boot, label: label(&options.label)?, up_case, lengths })
    }

    pub fn write(self, disk: &mut impl Disk) -> Result<&'static str> {
        let geometry = self.boot.geometry()?;
        let up_case_cluster = FIRST_CLUSTER + self.lengths[0];
        let (root, used) = (geometry.root.first, self.lengths.iter().sum::<u32>());
        write_zeros(disk, geometry.table.offset..geometry.offset_of(root + 1))?;

        let mut table = vec![MEDIA_ENTRY, u32::MAX];
        for length in self.lengths {
            let first = table.len() as u32;
            table.extend((first + 1..first + length).chain([u32::MAX]));
        }
        write_padded(disk, geometry.table.offset, &table.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>())?;

        let mut bitmap = vec![u8::MAX; used as usize / 8];
        bitmap.push((1 << (used % 8)) - 1);
        write_padded(disk, geometry.offset_of(FIRST_CLUSTER), &bitmap)?;
        write_padded(disk, geometry.offset_of(up_case_cluster), &self.up_case)?;

        let system = |entry_type, first: u32, size: u64, checksum: u32| -> Slot {
            let (first_cluster, data_length, table_checksum) = (first.into(), size.into(), checksum.into());
            transmute!(SystemTable {
                entry_type,
                first_cluster,
                data_length,
                table_checksum,
                ..FromZeros::new_zeroed()
            })
        };
        let entries = [
            self.label.as_bytes(),
            &system(ALLOCATION_BITMAP, FIRST_CLUSTER, geometry.table.clusters.div_ceil(8).into(), 0),
            &system(
                UP_CASE_TABLE,
                up_case_cluster,
                self.up_case.len() as u64,
                checksum32(self.up_case.iter().copied()),
            ),
        ];
        write_padded(disk, geometry.offset_of(root), &entries.concat())?;

        // The boot regions make it a volume, so they go last.
        disk.flush()?;
        let region = self.boot_region(geometry.sector_size as usize);
        write_padded(disk, region.len() as u64, &region)?;
        write_padded(disk, 0, &region)?;
        Ok("exfat")
    }

    fn boot_region(&self, sector: usize) -> Vec<u8> {
        let mut region = self.boot.as_bytes().to_vec();
        region.resize((REGION_SECTORS - 1) * sector, 0);
        // Section 3.2: eight extended boot sectors, each ending in the signature.
        for extended in region.chunks_mut(sector).skip(1).take(8) {
            extended[sector - 2..].copy_from_slice(&boot::SIGNATURE.to_le_bytes());
        }
        region.extend(boot::checksum(&region).to_le_bytes().repeat(sector / 4));
        region
    }
}
