//! Checksums, mended after damage so that the damage gets past them.

use crc::{CRC_16_XMODEM, Crc};
use usbstack_derivation::Hash;

use super::Format;

pub type Mend = fn(&mut [u8]);

fn word(bytes: &[u8], at: usize) -> usize {
    u16::from_le_bytes([bytes[at], bytes[at + 1]]).into()
}

fn udf(descriptor: &mut [u8]) {
    static CRC: Crc<u16> = Crc::<u16>::new(&CRC_16_XMODEM);
    let crc = CRC.checksum(&descriptor[16..descriptor.len().min(16 + word(descriptor, 10))]);
    descriptor[8..10].copy_from_slice(&crc.to_le_bytes());
    descriptor[4] = 0;
    descriptor[4] = descriptor[..16].iter().fold(0, |sum, byte| byte.wrapping_add(sum));
}

fn luks2(header: &mut [u8]) {
    header[448..512].fill(0);
    let sum = Hash::Sha256.of(&[header]);
    header[448..480].copy_from_slice(&sum);
}

pub fn bitlocker(metadata: &mut [u8]) {
    let size = (word(metadata, 8) * if word(metadata, 10) == 1 { 1 } else { 16 }).min(metadata.len() - 8);
    let crc = crc32fast::hash(&metadata[..size]);
    metadata[size + 4..size + 8].copy_from_slice(&crc.to_le_bytes());
}

/// If a structure with a checksum starts at `offset`, where `bytes` start: its length, and how to mend it.
pub fn at(format: Format, offset: u64, bytes: &[u8]) -> Option<(usize, Mend)> {
    match format {
        Format::Udf if matches!(bytes, [_, 0 | 1, 2 | 3, 0, ..]) && bytes.len() >= 16 => {
            let mut mended = bytes.get(..16 + word(bytes, 10))?.to_vec();
            udf(&mut mended);
            bytes.starts_with(&mended).then_some((mended.len(), udf))
        }
        Format::Luks if bytes.starts_with(b"LUKS\xba\xbe\0\x02") => Some((16 << 10, luks2)),
        Format::BitLocker if offset.is_multiple_of(512) && bytes.starts_with(b"-FVE-FS-") => Some((4096, bitlocker)),
        _ => None,
    }
}
