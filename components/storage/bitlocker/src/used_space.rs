//! Encrypt-on-write, which Windows calls "used disk space only": bitmaps say which chunks are encrypted.

use usbstack_fs_common::{PageCache, damaged};
use usbstack_read_only_fs::{slice, unsupported, view};
use usbstack_storage::{Disk, ErrorKind, Result};
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, IntoBytes};

use crate::metadata::first_sound;

const MAX_BITMAP: u32 = 64 << 10;
const MAX_STRETCHES: usize = 1 << 18;

/// The places of the bitmaps follow it.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct Table {
    signature: [u8; 8],
    header_size: U16,
    size: U16,
    _sectors: [U32; 2],
    chunk: U32,
    log_size: U32,
    _counts: [U32; 2],
    crc: U32,
    _copies: [U64; 2],
}

#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct Bitmap {
    _signature_and_header_size: [u8; 12],
    size: U32,
    _number: U32,
    start: U64,
    length: U64,
    log: U64,
    /// Where its two versions lie, from its start.
    records: [U32; 2],
    _record_size: U32,
    crc: U32,
}

#[derive(FromBytes)]
#[repr(C)]
struct Record {
    _signature: [u8; 10],
    header_size: U16,
    size: U32,
    bits: U32,
    sequence: U64,
    _flags: U32,
    crc: U32,
}

/// Each place is a start and a length.
#[derive(Default)]
pub struct UsedSpace {
    pub encrypted: Vec<(u64, u64)>,
    pub reserved: Vec<(u64, u64)>,
}

/// The first `length` bytes, if they have the CRC that is among them at `crc`.
fn checked(bytes: &[u8], length: U32, crc: usize) -> Result<&[u8]> {
    let bytes = slice(bytes, 0, length.get() as usize)?;
    if view::<U32>(bytes, crc)? != crc32fast::hash(&[&bytes[..crc], &[0; 4], &bytes[crc + 4..]].concat()) {
        return Err(damaged("its table of what is encrypted has a wrong checksum"));
    }
    Ok(bytes)
}

fn read(cache: &mut PageCache<impl Disk>, place: u64, length: u32) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length.min(MAX_BITMAP) as usize];
    cache.read(place, &mut bytes, 0).map(|()| bytes)
}

impl UsedSpace {
    pub fn read(cache: &mut PageCache<impl Disk>, copies: &[u64]) -> Result<Self> {
        first_sound(copies, |place| {
            let (table, mut used) = (cache.get::<Table>(place)?, Self::default());
            if table.signature != *b"FVE-EOW\0" {
                return Err(unsupported("encrypt-on-write without its table of what is encrypted"));
            }
            let bytes = read(cache, place, table.size.into())?;
            let bytes = checked(&bytes, table.size.into(), std::mem::offset_of!(Table, crc))?;
            used.reserved.extend(copies.iter().map(|&copy| (copy, table.size.into())));
            for &bitmap in bytes.get(table.header_size.into()..).unwrap_or_default().as_chunks().0 {
                used.add(cache, &table, u64::from_le_bytes(bitmap))?;
            }
            Ok(used)
        })
    }

    fn add(&mut self, cache: &mut PageCache<impl Disk>, table: &Table, place: u64) -> Result<()> {
        let bitmap: Bitmap = cache.get(place)?;
        let bytes = read(cache, place, bitmap.size.get())?;
        checked(&bytes, bitmap.records[0], std::mem::offset_of!(Bitmap, crc))?;
        self.reserved.extend([(place, bitmap.size.into()), (bitmap.log.get(), table.log_size.into())]);
        let records = bitmap.records.iter().filter_map(|offset| {
            let bytes = bytes.get(offset.get() as usize..)?;
            let record: Record = view(bytes, 0).ok()?;
            let bytes = checked(bytes, record.size, std::mem::offset_of!(Record, crc)).ok()?;
            Some((
                record.sequence,
                record.bits.get(),
                slice(bytes, record.header_size.into(), record.bits.get().div_ceil(8) as usize).ok()?,
            ))
        });
        let newest = records.max_by_key(|(sequence, ..)| sequence.get());
        let (_, count, bits) = newest.ok_or_else(|| damaged("a bitmap of what is encrypted is lost"))?;
        for index in (0..count).filter(|index| bits[*index as usize / 8] >> (index % 8) & 1 != 0) {
            let skip = u64::from(index) * u64::from(table.chunk);
            let (start, length) = (
                bitmap.start.get().saturating_add(skip),
                bitmap.length.get().saturating_sub(skip).min(table.chunk.into()),
            );
            match self.encrypted.last_mut() {
                Some((first, before)) if first.checked_add(*before) == Some(start) => {
                    *before = before.saturating_add(length)
                }
                _ => self.encrypted.push((start, length)),
            }
        }
        if self.encrypted.len() > MAX_STRETCHES {
            return Err(ErrorKind::Limit.because(format!("it is encrypted in more than {MAX_STRETCHES} stretches")));
        }
        Ok(())
    }
}
