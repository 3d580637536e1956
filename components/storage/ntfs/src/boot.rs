//! The boot sector.

use usbstack_read_only_fs::damaged;
use usbstack_storage::Result;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, IntoBytes};

pub const OEM_ID: &[u8] = b"NTFS    ";
const MAX_CLUSTER: u64 = 2 << 20;
/// Windows makes records of 1 or 4 KiB.
const MAX_RECORD: u64 = 4096;

#[derive(FromBytes, IntoBytes)]
#[repr(C)]
pub struct BootSector {
    _jump_and_oem_id: [u8; 11],
    bytes_per_sector: U16,
    sectors_per_cluster: u8,
    _unused: [u8; 26],
    sectors: U64,
    mft_cluster: U64,
    mirror_cluster: U64,
    clusters_per_record: u8,
    _index_size: [u8; 7],
    serial: U32,
}

/// Sizes and places are in bytes.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub cluster: u64,
    pub clusters: u64,
    pub record: u64,
    /// Where the first record lies, and its copy.
    pub mft: [u64; 2],
    pub serial: u32,
}

/// A count above 128 is a negative number, and stands for that power of two.
fn power(count: u8) -> Option<u64> {
    (count > 128).then(|| 1_u64.checked_shl(256 - u32::from(count)).unwrap_or(0))
}

impl Geometry {
    pub fn of(boot: &BootSector) -> Result<Self> {
        let check = |size: u64, least: u64, most: u64, what: &str| match size {
            _ if size.is_power_of_two() && (least..=most).contains(&size) => Ok(size),
            _ => Err(damaged(format!("its boot sector gives {what} of {size} bytes"))),
        };
        let sector = check(boot.bytes_per_sector.get().into(), 256, 4096, "sectors")?;
        let sectors = power(boot.sectors_per_cluster).unwrap_or(boot.sectors_per_cluster.into());
        let cluster = check(sector.saturating_mul(sectors), 256, MAX_CLUSTER, "clusters")?;
        let record = power(boot.clusters_per_record).unwrap_or(cluster * u64::from(boot.clusters_per_record));
        Ok(Self {
            cluster,
            clusters: (boot.sectors.get() / sectors).min(i64::MAX as u64 / cluster),
            record: check(record, 512, MAX_RECORD, "file records")?,
            mft: [boot.mft_cluster, boot.mirror_cluster].map(|first| first.get().saturating_mul(cluster)),
            serial: boot.serial.get(),
        })
    }
}
