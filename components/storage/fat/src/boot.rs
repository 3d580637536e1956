//! The boot sector and FAT32's FSInfo sector.

use std::mem::offset_of;

use usbstack_clusterfs::{FIRST_CLUSTER, Geometry, Layout, SLOT, Store, Stream, Table, Width, damaged, identify};
use usbstack_storage::{Disk, Error, ErrorKind, Result};
use zerocopy::little_endian::{U16, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub const SIZE: usize = 512;
pub const BACKUP_SECTOR: u16 = 6;
pub const EXTENDED_SIGNATURE: u8 = 0x29;
/// A volume with more clusters than this is not FAT12.
pub const MAX_FAT12_CLUSTERS: u32 = 4084;
const SECTOR_SIZES: [u16; 4] = [512, 1024, 2048, 4096];
const ONE_ACTIVE_FAT: u16 = 0x80;
const DIRTY: u8 = 1;

/// The BIOS parameter block, as far as all widths share it.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Parameters {
    pub jump_boot: [u8; 3],
    pub oem_name: [u8; 8],
    pub bytes_per_sector: U16,
    pub sectors_per_cluster: u8,
    pub reserved_sectors: U16,
    pub number_of_fats: u8,
    pub root_entries: U16,
    pub total_sectors_16: U16,
    pub media: u8,
    pub fat_size_16: U16,
    pub sectors_per_track: U16,
    pub heads: U16,
    pub hidden_sectors: U32,
    pub total_sectors_32: U32,
}

/// Follows the parameters on FAT32.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Fat32Parameters {
    pub fat_size_32: U32,
    pub extended_flags: U16,
    pub version: U16,
    pub root_cluster: U32,
    pub info_sector: U16,
    pub backup_sector: U16,
    pub reserved: [u8; 12],
}

/// Comes last, on all but the oldest volumes.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Identity {
    pub drive_number: u8,
    /// Reserved by the specification. Windows and Linux keep the dirty flag here.
    pub state: u8,
    pub signature: u8,
    pub serial: U32,
    pub label: [u8; 11],
    pub file_system_type: [u8; 8],
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct FsInfo {
    pub lead_signature: [u8; 4],
    pub reserved1: [u8; 480],
    pub signature: [u8; 4],
    pub free_count: U32,
    pub next_free: U32,
    pub reserved2: [u8; 12],
    pub trail_signature: [u8; 4],
}

impl FsInfo {
    pub const SIGNATURES: [[u8; 4]; 2] = [*b"RRaA", *b"rrAa"];
}

pub struct BootSector {
    pub parameters: Parameters,
    pub fat32: Option<Fat32Parameters>,
    pub identity: Option<Identity>,
}

/// The boot sector to go by and, if that is the backup, what is wrong with the main one.
pub fn find<D: Disk>(store: &mut Store<D>) -> Result<Option<(BootSector, Option<Error>)>> {
    let unreadable = match BootSector::read(store, 0) {
        Ok(Some(main)) => return Ok((identify(store)? != Some("BitLocker")).then_some((main, None))),
        Ok(None) => None,
        Err(error) if error.kind == ErrorKind::Device => Some(error),
        Err(error) => return Err(error),
    };
    // Formatting as something else can leave our backup behind.
    let signature = identify(store)?;
    if signature.is_some_and(|name| !name.starts_with("FAT")) {
        return Ok(None);
    }
    let invalid = || damaged("its FAT boot sector is invalid");
    for size in SECTOR_SIZES {
        match BootSector::read(store, (BACKUP_SECTOR * size).into()) {
            Ok(Some(backup)) if backup.fat32.is_some() && backup.parameters.bytes_per_sector == size => {
                return Ok(Some((backup, Some(unreadable.unwrap_or_else(invalid)))));
            }
            Err(error) if error.kind != ErrorKind::Device => return Err(error),
            _ => {}
        }
    }
    unreadable.or_else(|| signature.map(|_| invalid())).map_or(Ok(None), Err)
}

fn take<T: FromBytes>(bytes: &mut &[u8]) -> T {
    let value;
    (value, *bytes) = T::read_from_prefix(bytes).expect("the structures fit in a sector");
    value
}

impl BootSector {
    /// FAT has no signature that every formatter writes, so this goes by whether the parameters are plausible.
    pub fn read<D: Disk>(store: &mut Store<D>, offset: u64) -> Result<Option<Self>> {
        let Some(sector) = store.peek(offset, SIZE)? else { return Ok(None) };
        let mut rest = &sector[..];
        let parameters: Parameters = take(&mut rest);
        // As in Linux, the layout decides and not the number of clusters: mkfs.fat makes FAT32 with few.
        let fat32 = (parameters.fat_size_16 == 0).then(|| take(&mut rest));
        let identity = Some(take::<Identity>(&mut rest)).filter(|identity| identity.signature == EXTENDED_SIGNATURE);
        let plausible = SECTOR_SIZES.contains(&parameters.bytes_per_sector.get())
            && parameters.sectors_per_cluster.is_power_of_two()
            && parameters.reserved_sectors > 0
            && (1..=4).contains(&parameters.number_of_fats)
            && matches!(parameters.media, 0xF0 | 0xF8..);
        Ok(plausible.then_some(Self { parameters, fat32, identity }))
    }

    pub fn is_dirty(&self) -> bool {
        self.identity.as_ref().is_some_and(|identity| identity.state & DIRTY != 0)
    }

    /// Where the FSInfo sector is, if there is one.
    pub fn info_offset(&self) -> Option<u64> {
        let sector = self.fat32.as_ref()?.info_sector.get();
        let offset = u64::from(sector) * u64::from(self.parameters.bytes_per_sector.get());
        (1..self.parameters.reserved_sectors.get()).contains(&sector).then_some(offset)
    }

    pub fn geometry(&self) -> Result<Geometry> {
        let Self { parameters, fat32, identity } = self;
        if fat32.as_ref().is_some_and(|fat32| fat32.version != 0) {
            return Err(ErrorKind::Unsupported.because("this is an unknown version of FAT32"));
        }
        let sector = u64::from(parameters.bytes_per_sector.get());
        let cluster = sector * u64::from(parameters.sectors_per_cluster);
        let fat_sectors = fat32.as_ref().map_or(parameters.fat_size_16.get().into(), |fat32| fat32.fat_size_32.get());
        let (fat_size, fats) = (u64::from(fat_sectors) * sector, u64::from(parameters.number_of_fats));
        let fat_offset = u64::from(parameters.reserved_sectors.get()) * sector;
        let (root_offset, root_size) =
            (fat_offset + fats * fat_size, u64::from(parameters.root_entries.get()) * SLOT as u64);
        let heap_offset = root_offset + root_size.next_multiple_of(sector);
        let sectors = match parameters.total_sectors_16.get() {
            0 => parameters.total_sectors_32.get(),
            sectors => sectors.into(),
        };
        let clusters = (u64::from(sectors) * sector).saturating_sub(heap_offset) / cluster;
        let (width, root) = match fat32 {
            Some(fat32) => (Width::Fat32, Stream::new(fat32.root_cluster.get(), Layout::OpenChain, 0)),
            None => {
                let width = if clusters <= MAX_FAT12_CLUSTERS.into() { Width::Fat12 } else { Width::Fat16 };
                (width, Stream::new(0, Layout::Region(root_offset), root_size))
            }
        };
        // Some formatters make the table too short for the last clusters. Those are then never used.
        let in_table = (fat_size * 8 / width.bits()).saturating_sub(FIRST_CLUSTER.into());
        let clusters = clusters.min(in_table).min(width.max_clusters().into()) as u32;
        let flags = fat32.as_ref().map_or(0, |fat32| fat32.extended_flags.get());
        let (active, copies) = if flags & ONE_ACTIVE_FAT == 0 { (0, fats) } else { (u64::from(flags & 0xF), 1) };
        if clusters == 0 || active >= fats {
            return Err(damaged("the FAT boot sector has an impossible layout"));
        }
        let identity_offset = size_of::<Parameters>() + fat32.as_ref().map_or(0, size_of_val);
        Ok(Geometry {
            sector_size: sector as u32,
            cluster_size: cluster as u32,
            heap_offset,
            table: Table { offset: fat_offset + active * fat_size, width, clusters },
            mirrors: (1..copies).map(|copy| copy * fat_size).collect(),
            root,
            dirty_flag: (
                (identity_offset + offset_of!(Identity, state)) as u64,
                identity.as_ref().map_or(0, |_| DIRTY),
            ),
        })
    }
}
