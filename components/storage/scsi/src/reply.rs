//! What start-up commands answer (SPC-4, SBC-3). Every parser takes any bytes.

use zerocopy::big_endian::{U32, U64};
use zerocopy::{FromBytes, FromZeros, IntoBytes};

/// As many as bulk-only can address.
pub const MAX_UNITS: usize = 16;

// SPC-4, 6.6.2: peripheral device types.
const DIRECT_ACCESS: u8 = 0x00;
const CD_DVD: u8 = 0x05;
const SIMPLIFIED_DIRECT_ACCESS: u8 = 0x0e;
/// Anything above it has a peripheral qualifier, which also says that no device is there.
const NO_DEVICE_TYPE: u8 = 0x1f;
/// SBC-3, 6.4.1: the WP bit of the device-specific parameter.
const WRITE_PROTECT: u8 = 0x80;

/// A reply whose missing tail reads as zeros, as SPC-4, 4.2.5.6 lets a device cut it anywhere.
pub fn padded<T: FromBytes + IntoBytes>(bytes: &[u8]) -> T {
    let mut reply = <T as FromZeros>::new_zeroed();
    let known = bytes.len().min(size_of::<T>());
    reply.as_mut_bytes()[..known].copy_from_slice(&bytes[..known]);
    reply
}

/// SPC-4, 6.6.2.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
pub struct Inquiry {
    peripheral: u8,
    _flags: [u8; 7],
    vendor: [u8; 8],
    product: [u8; 16],
    _revision: [u8; 4],
}

impl Inquiry {
    pub fn is_cd(&self) -> bool {
        self.peripheral == CD_DVD
    }

    /// What it is instead, if it cannot be read as a disk.
    pub fn other_kind(&self) -> Option<&'static str> {
        match self.peripheral {
            DIRECT_ACCESS | SIMPLIFIED_DIRECT_ACCESS | CD_DVD => None,
            NO_DEVICE_TYPE.. => Some("not connected"),
            _ => Some("another kind of device"),
        }
    }

    pub fn description(&self) -> String {
        let text = [&self.vendor[..], &self.product].map(String::from_utf8_lossy).join(" ");
        text.split([' ', '\0']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

/// SBC-3, 5.15.2.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
pub struct Capacity10 {
    pub last_block: U32,
    pub block_size: U32,
}

/// SBC-3, 5.16.2.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
pub struct Capacity16 {
    pub last_block: U64,
    pub block_size: U32,
}

/// SPC-4, 7.5.5.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
pub struct ModeHeader {
    _length: u8,
    _medium_type: u8,
    device_specific: u8,
}

impl ModeHeader {
    pub fn write_protected(&self) -> bool {
        self.device_specific & WRITE_PROTECT != 0
    }
}

/// SPC-4, 6.33: the units with plain one-byte addresses, in order. Unit 0 always answers.
pub fn reported_units(reply: &[u8]) -> Vec<u8> {
    let count = padded::<U32>(reply).get() as usize / 8;
    let entries = reply.as_chunks::<8>().0.iter().skip(1).take(count.min(MAX_UNITS));
    let mut units: Vec<_> = entries.filter(|entry| entry[0] == 0).map(|entry| entry[1]).chain([0]).collect();
    units.sort_unstable();
    units.dedup();
    units
}
