//! The magic numbers of file systems, volume managers and image files.

/// Where a magic number can lie.
pub enum Place {
    /// At any of these offsets.
    At(&'static [u64]),
    /// At an offset that follows from the disk's size.
    NearEnd(fn(u64) -> Option<u64>),
}

use Place::{At, NearEnd};

pub const GPT: &str = "a GPT partition table";
const RAID: &str = "a member of a Linux RAID array (mdraid)";
const RAID_MAGIC: &[u8] = b"\xfc\x4e\x2b\xa9";
/// The last ten bytes of the first page, for pages of 4 to 64 KiB.
const SWAP: Place = At(&[0xFF6, 0x1FF6, 0x3FF6, 0x7FF6, 0xFFF6]);
/// Byte 1372 of a superblock at 0, 8, 64 or 256 KiB.
const UFS: Place = At(&[0x55C, 0x255C, 0x1055C, 0x4055C]);

/// The superblock of RAID metadata 0.90 starts the last whole 64 KiB.
fn raid_0_90(size: u64) -> Option<u64> {
    (size & !0xFFFF).checked_sub(0x10000)
}

/// That of metadata 1.0 is 8 to 12 KiB from the end.
fn raid_1_0(size: u64) -> Option<u64> {
    (size & !0xFFF).checked_sub(0x2000)
}

/// The first match wins. Those nearest the start come first, since they are the ones that a later format overwrites.
/// RAID comes before the file systems that can show through it, and short magic numbers come last.
pub const SIGNATURES: &[(Place, &[u8], &str)] = &[
    (At(&[3]), b"EXFAT   ", "exFAT"),
    (At(&[3]), b"NTFS    ", "NTFS"),
    (At(&[3]), b"ReFS\0\0\0\0", "ReFS"),
    (At(&[3]), b"-FVE-FS-", "BitLocker"),
    // BitLocker To Go poses as FAT32, with this GUID in its boot sector.
    (At(&[424]), b"\x3b\xd6\x67\x49\x29\x2e\xd8\x4a\x83\x99\xf6\xa3\x39\xe3\xd0\x01", "BitLocker"),
    (At(&[0]), b"LUKS\xba\xbe", "LUKS"),
    (At(&[82]), b"FAT32   ", "FAT32"),
    (At(&[54]), b"FAT16   ", "FAT16"),
    (At(&[54]), b"FAT12   ", "FAT12"),
    (At(&[0]), b"QFI\xfb", "a qcow2 virtual disk"),
    (At(&[0]), b"KDMV", "a VMDK virtual disk"),
    (At(&[0]), b"vhdxfile", "a VHDX virtual disk"),
    (At(&[0]), b"conectix", "a VHD virtual disk"),
    (At(&[64]), b"\x7f\x10\xda\xbe", "a VDI virtual disk"),
    (At(&[0, 4096]), RAID_MAGIC, RAID),
    (NearEnd(raid_1_0), RAID_MAGIC, RAID),
    (NearEnd(raid_0_90), RAID_MAGIC, RAID),
    (NearEnd(raid_0_90), b"\xa9\x2b\x4e\xfc", RAID),
    (At(&[0]), b"XFSB", "XFS"),
    (At(&[0]), b"hsqs", "SquashFS"),
    (At(&[0]), b"sqsh", "SquashFS"),
    (At(&[0, 512]), b"\x45\x3d\xcd\x28", "cramfs"),
    (At(&[0, 512]), b"\x28\xcd\x3d\x45", "cramfs"),
    (At(&[0]), b"-rom1fs-", "romfs"),
    (At(&[32]), b"NXSB", "APFS"),
    (At(&[88]), b"CS\x01\0\0\0", "Apple Core Storage (FileVault 2)"),
    // The label can be in any of the first four sectors.
    (At(&[24, 536, 1048, 1560]), b"LVM2 001", "an LVM physical volume"),
    (At(&[1024]), b"H+\0\x04", "HFS+"),
    (At(&[1024]), b"HX\0\x05", "HFS+"),
    (At(&[1024]), b"\x10\x20\xf5\xf2", "F2FS"),
    (At(&[1024]), b"\xe2\xe1\xf5\xe0", "EROFS"),
    (At(&[1080]), b"\x53\xef", "ext4 (or ext2 or ext3)"),
    (SWAP, b"SWAPSPACE2", "Linux swap"),
    (SWAP, b"SWAP-SPACE", "Linux swap"),
    (SWAP, b"S1SUSPEND", "Linux swap"),
    (At(&[4120]), b"\xc6\x85\x73\xf6\x4e\x1a\x45\xca", "bcache"),
    (At(&[4120]), b"\xc6\x85\x73\xf6\x66\xce\x90\xa9", "bcachefs"),
    (At(&[0x2000]), b"\x49\xe8\x95\xf9", "HPFS"),
    (At(&[0x4000]), b"SKUL\xba\xbe", "LUKS"),
    // The first name in the list of either leading label.
    (At(&[0x4014, 0x44014]), b"\0\0\0\x07version", "ZFS"),
    (At(&[0x8000]), b"JFS1", "JFS"),
    (At(&[0x8001]), b"CD001", "ISO 9660"),
    (At(&[0x8001]), b"BEA01", "UDF"),
    (At(&[0x2034, 0x10034]), b"ReIsEr", "ReiserFS"),
    (At(&[0x10040]), b"_BHRfS_M", "Btrfs"),
    (At(&[512]), b"EFI PART", GPT),
    (UFS, b"\x54\x19\x01\0", "UFS"),
    (UFS, b"\0\x01\x19\x54", "UFS"),
    (UFS, b"\x19\x01\x54\x19", "UFS"),
    (UFS, b"\x19\x54\x01\x19", "UFS"),
    // The first uberblock of either leading label.
    (At(&[0x20000, 0x60000]), b"\x0c\xb1\xba\0\0\0\0\0", "ZFS"),
    (At(&[0x20000, 0x60000]), b"\0\0\0\0\0\xba\xb1\x0c", "ZFS"),
    (At(&[1024]), b"BD", "HFS"),
    (At(&[1040]), b"\x7f\x13", "Minix"),
    (At(&[1040]), b"\x8f\x13", "Minix"),
    (At(&[1040]), b"\x68\x24", "Minix"),
    (At(&[1040]), b"\x78\x24", "Minix"),
    (At(&[1048]), b"\x5a\x4d\0\0", "Minix"),
];

/// How images are packed for download.
pub const PACKERS: &[(&[u8], &str)] = &[
    (b"\x1f\x8b\x08", "a gzip"),
    (b"\xfd7zXZ\0", "an xz"),
    (b"\x28\xb5\x2f\xfd", "a zstd"),
    (b"BZh", "a bzip2"),
    (b"PK\x03\x04", "a zip"),
];
