//! Naming what a disk holds.

use std::ops::Range;

use usbstack_storage::{Disk, ErrorKind, Result};

use crate::Store;

/// Offset, bytes and name. Those nearest the start come first: they are the ones that a later format overwrites.
const SIGNATURES: &[(u64, &[u8], &str)] = &[
    (3, b"EXFAT   ", "exFAT"),
    (3, b"NTFS    ", "NTFS"),
    (3, b"ReFS\0\0\0\0", "ReFS"),
    (3, b"-FVE-FS-", "BitLocker"),
    // BitLocker To Go poses as FAT32, with this GUID in its boot sector.
    (424, b"\x3b\xd6\x67\x49\x29\x2e\xd8\x4a\x83\x99\xf6\xa3\x39\xe3\xd0\x01", "BitLocker"),
    (0, b"LUKS\xba\xbe", "LUKS"),
    (0, b"XFSB", "XFS"),
    (0, b"hsqs", "SquashFS"),
    (32, b"NXSB", "APFS"),
    (82, b"FAT32   ", "FAT32"),
    (54, b"FAT16   ", "FAT16"),
    (54, b"FAT12   ", "FAT12"),
    (1024, b"H+\0\x04", "HFS+"),
    (1024, b"HX\0\x05", "HFS+"),
    (1024, b"\x10\x20\xf5\xf2", "F2FS"),
    (1080, b"\x53\xef", "ext4 (or ext2 or ext3)"),
    (4086, b"SWAPSPACE2", "Linux swap"),
    (0x8001, b"CD001", "ISO 9660"),
    (0x8001, b"BEA01", "UDF"),
    (0x10040, b"_BHRfS_M", "Btrfs"),
    (512, b"EFI PART", GPT),
];
const GPT: &str = "a GPT partition table";

/// How images are packed for download.
const PACKERS: &[(&[u8], &str)] = &[
    (b"\x1f\x8b\x08", "a gzip"),
    (b"\xfd7zXZ\0", "an xz"),
    (b"\x28\xb5\x2f\xfd", "a zstd"),
    (b"BZh", "a bzip2"),
    (b"PK\x03\x04", "a zip"),
];

const MBR_ENTRIES: Range<usize> = 446..510;
const BOOT_SIGNATURE: &[u8] = &[0x55, 0xAA];

/// A disk that starts with this many equal bytes is called blank.
const BLANK: usize = 4096;

/// The name of what the disk holds, going by the signatures that can be read.
pub fn identify<D: Disk>(store: &mut Store<D>) -> Result<Option<&'static str>> {
    for &(offset, signature, name) in SIGNATURES {
        match store.peek(offset, signature.len()) {
            Ok(Some(bytes)) if bytes == signature => return Ok(Some(name)),
            Err(error) if error.kind != ErrorKind::Device => return Err(error),
            _ => {}
        }
    }
    Ok(None)
}

/// Says only what was seen: a disk that has lost its first block still holds its files.
pub fn describe<D: Disk>(store: &mut Store<D>, is_whole_unit: bool) -> Result<String> {
    let name = identify(store)?;
    if let Some(name) = name.filter(|&name| !(is_whole_unit && name == GPT)) {
        return Ok(format!("this is {name}, which this driver cannot read"));
    }
    if store.peek(0, BLANK)?.is_some_and(|start| start == [0; BLANK] || start == [0xFF; BLANK]) {
        let advice = "if it held files they may still be there, and if it never did, `usbstack format` prepares it";
        return Ok(format!("the start of this disk is blank; {advice}"));
    }
    if is_whole_unit && let Some(start) = store.peek(0, MBR_ENTRIES.end + BOOT_SIGNATURE.len())? {
        if let Some((_, packer)) = PACKERS.iter().find(|(signature, _)| start.starts_with(signature)) {
            return Ok(format!("this is {packer} file; unpack the image first"));
        }
        if name.is_some() || start.ends_with(BOOT_SIGNATURE) && start[MBR_ENTRIES].iter().any(|&byte| byte != 0) {
            return Ok("this looks like a partition table; choose a partition with --partition".into());
        }
    }
    Ok("this is no known file system; if it is encrypted or damaged, unlock or repair it first".into())
}
