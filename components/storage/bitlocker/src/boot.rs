//! The first sector, which leads to the metadata.

use usbstack_fs_common::{PageCache, damaged};
use usbstack_read_only_fs::view;
use usbstack_storage::{BLOCK_SIZES, Disk, Result};
use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U64};

pub const SIGNATURE: [u8; 8] = *b"-FVE-FS-";
const WHOLE_VOLUME: [u8; 16] = 0x3bd66749_292ed84a_8399f6a3_39e3d001_u128.to_be_bytes();
const USED_SPACE: [u8; 16] = 0x3b4da892_80dd0e4d_9e4eb1e3_284eaed8_u128.to_be_bytes();
/// Where the pointers lie, on a fixed disk and on a To Go volume.
const POINTERS: [usize; 2] = [160, 424];

/// Vista keeps NTFS's own, but for the signature and the last field.
#[derive(FromBytes)]
#[repr(C)]
pub struct Parameters {
    _jump: [u8; 3],
    signature: [u8; 8],
    bytes_per_sector: U16,
    sectors_per_cluster: u8,
    _others: [u8; 42],
    metadata_cluster: U64,
}

#[derive(FromBytes)]
#[repr(C)]
struct Pointers {
    guid: [u8; 16],
    metadata: [U64; 3],
    used_space: [U64; 2],
}

/// Sizes and places are in bytes.
pub struct Boot {
    pub sector: u64,
    pub cluster: u64,
    pub metadata: Vec<u64>,
    /// The copies of the table of what is encrypted, if only used space is.
    pub used_space: Vec<u64>,
}

impl Boot {
    pub fn read(cache: &mut PageCache<impl Disk>) -> Result<Option<Self>> {
        let Some(bytes) = cache.peek(0, 512)? else { return Ok(None) };
        let parameters: Parameters = view(&bytes, 0)?;
        let sector = u64::from(parameters.bytes_per_sector);
        let cluster = sector * u64::from(parameters.sectors_per_cluster.max(1));
        let mut pointers = POINTERS.into_iter().flat_map(|offset| view::<Pointers>(&bytes, offset));
        let places =
            |stored: &[U64]| Vec::from_iter(stored.iter().map(|place| place.get()).filter(|place| *place != 0));
        let (metadata, used_space) = match pointers.find(|pointers| [WHOLE_VOLUME, USED_SPACE].contains(&pointers.guid))
        {
            Some(found) if found.guid == USED_SPACE => (places(&found.metadata), places(&found.used_space)),
            Some(found) => (places(&found.metadata), Vec::new()),
            None if parameters.signature != SIGNATURE => return Ok(None),
            None => (vec![parameters.metadata_cluster.get().saturating_mul(cluster)], Vec::new()),
        };
        if !BLOCK_SIZES.contains(&(sector as u32)) {
            return Err(damaged(format!("its sectors have {sector} bytes")));
        }
        Ok(Some(Self { sector, cluster, metadata, used_space }))
    }
}
