//! The layouts of directory entries (sections 6 and 7).

use usbstack_clusterfs::{Layout, Stream};
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

// The bits of EntryType (section 6.2.1).
pub const IN_USE: u8 = 0x80;
pub const SECONDARY: u8 = 0x40;
pub const BENIGN: u8 = 0x20;

pub const END_OF_DIRECTORY: u8 = 0x00;
pub const ALLOCATION_BITMAP: u8 = 0x81;
pub const UP_CASE_TABLE: u8 = 0x82;
pub const VOLUME_LABEL: u8 = 0x83;
pub const FILE: u8 = 0x85;
pub const STREAM_EXTENSION: u8 = 0xC0;
pub const FILE_NAME: u8 = 0xC1;

// GeneralSecondaryFlags (section 6.4.2).
pub const ALLOCATION_POSSIBLE: u8 = 1;
pub const NO_FAT_CHAIN: u8 = 2;

pub const DIRECTORY: u8 = 0x10;
pub const ARCHIVE: u8 = 0x20;

pub const UNITS_PER_NAME_ENTRY: usize = 15;
pub const MAX_LABEL: usize = 11;

/// Section 7.4. Its arrays are in the order created, modified, accessed.
#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct File {
    pub entry_type: u8,
    pub secondary_count: u8,
    pub set_checksum: U16,
    pub attributes: u8,
    pub reserved1: [u8; 3],
    pub timestamps: [U32; 3],
    pub increments_10ms: [u8; 2],
    pub utc_offsets: [u8; 3],
    pub reserved2: [u8; 7],
}

/// Section 7.6. Any other secondary entry has its flags and allocation in the same places (section 6.4).
#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct StreamExtension {
    pub entry_type: u8,
    pub flags: u8,
    pub reserved1: u8,
    pub name_length: u8,
    pub name_hash: U16,
    pub reserved2: [u8; 2],
    pub valid_data_length: U64,
    pub reserved3: [u8; 4],
    pub first_cluster: U32,
    pub data_length: U64,
}

impl StreamExtension {
    pub fn allocation(&self) -> Stream {
        let size = self.data_length.get();
        let layout = if self.flags & NO_FAT_CHAIN == 0 { Layout::Chain } else { Layout::Contiguous };
        Stream::new(if size == 0 { 0 } else { self.first_cluster.get() }, layout, size)
    }
}

/// Section 7.7.
#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct FileName {
    pub entry_type: u8,
    pub flags: u8,
    pub units: [U16; UNITS_PER_NAME_ENTRY],
}

/// The allocation bitmap's entry (section 7.1) and the up-case table's (section 7.2).
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct SystemTable {
    pub entry_type: u8,
    /// Of a bitmap: which FAT it goes with.
    pub bitmap_flags: u8,
    pub reserved1: [u8; 2],
    /// Of an up-case table.
    pub table_checksum: U32,
    pub reserved2: [u8; 12],
    pub first_cluster: U32,
    pub data_length: U64,
}

impl SystemTable {
    pub fn stream(&self) -> Stream {
        Stream::new(self.first_cluster.get(), Layout::Chain, self.data_length.get())
    }
}

/// Section 7.3.
#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct VolumeLabel {
    pub entry_type: u8,
    pub character_count: u8,
    pub units: [U16; MAX_LABEL],
    pub reserved: [u8; 8],
}
