//! The metadata, of which a volume has three copies.

use usbstack_fs_common::{PageCache, damaged};
use usbstack_read_only_fs::{is_local, slice, unsupported, view};
use usbstack_storage::{Disk, Result};
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, IntoBytes};

use crate::boot::{Boot, SIGNATURE};
use crate::datum;

/// The room that each copy has, from Windows 7 on.
pub const ROOM: u64 = 64 << 10;
const DECRYPTED: u16 = 1;
/// A conversion stopped in the middle of a stretch.
const INTERRUPTED: u16 = 2;

#[derive(FromBytes, IntoBytes)]
#[repr(C)]
pub struct Header {
    signature: [u8; 8],
    /// In bytes in version 1, and then in units of 16.
    size: U16,
    pub version: U16,
    state: U16,
    _next_state: U16,
    /// How far from its start the volume is encrypted.
    pub encrypted: U64,
    converting: U32,
    pub moved_sectors: U32,
    pub copies: [U64; 3],
    /// Where the volume's first sectors were moved to. In version 1, the cluster of NTFS's `$MFTMirr`.
    pub moved_to: U64,
}

pub struct Metadata {
    pub header: Header,
    /// The list of datums.
    pub data: Vec<u8>,
}

/// The first copy that can be read, or else the first failure.
pub fn first_sound<T>(places: &[u64], mut read: impl FnMut(u64) -> Result<T>) -> Result<T> {
    let mut fault = None;
    for &place in places {
        match read(place) {
            Err(error) if is_local(&error) => _ = fault.get_or_insert(error),
            read => return read,
        }
    }
    Err(fault.unwrap_or_else(|| damaged("it has no BitLocker metadata")))
}

impl Metadata {
    pub fn read(cache: &mut PageCache<impl Disk>, boot: &Boot) -> Result<Self> {
        first_sound(&boot.metadata, |place| {
            let header: Header = cache.get(place)?;
            let size = match header.version.get() {
                _ if header.signature != SIGNATURE => return Err(damaged("its BitLocker metadata is missing")),
                1 => usize::from(header.size),
                2 => 16 * usize::from(header.size),
                other => return Err(unsupported(format_args!("BitLocker's version {other}"))),
            };
            // A size, a version and a CRC follow it.
            let mut bytes = vec![0; size + 8];
            cache.read(place, &mut bytes, 0)?;
            if view::<U32>(&bytes, size + 4)? != crc32fast::hash(&bytes[..size]) {
                return Err(damaged("its BitLocker metadata has a wrong checksum"));
            }
            let set = slice(&bytes, size_of::<Header>(), size.saturating_sub(size_of::<Header>()))?;
            Ok(Self { header, data: datum::of_set(set)?.into() })
        })
    }

    /// BitLocker is being turned off, and only its own structures are left.
    pub fn is_decrypted(&self) -> bool {
        self.header.state == DECRYPTED
    }

    /// The bytes after the encrypted ones that may be in either state.
    pub fn unsettled(&self) -> u64 {
        if self.header.state == INTERRUPTED { self.header.converting.into() } else { 0 }
    }
}
