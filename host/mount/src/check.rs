//! What may pass between a volume and the kernel.

use std::ffi::OsStr;

use fuser::Errno;
use usbstack_storage::{Entry, EntryKind, Error, ErrorKind, Result, VolumeInfo};

use crate::Answer;

/// In UTF-16 units, as exFAT and FAT count. That is at most 765 bytes, and FUSE takes 1024.
pub const MAX_NAME: usize = 255;
pub const SECTOR: u32 = 512;
/// exFAT's largest.
const MAX_CLUSTER: u32 = 32 << 20;

/// What a volume says of its sizes, brought within what the kernel takes.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub cluster: u32,
    pub capacity: u64,
    pub max_file_size: u64,
}

impl Geometry {
    pub fn of(info: &VolumeInfo) -> Self {
        Self {
            cluster: info.cluster_size.clamp(SECTOR, MAX_CLUSTER).next_power_of_two(),
            capacity: info.capacity.min(i64::MAX as u64),
            max_file_size: info.max_file_size.min(i64::MAX as u64),
        }
    }

    pub fn check(&self, mut entry: Entry) -> Result<Entry> {
        if let Some(flaw) = flaw(&entry.name) {
            return Err(left_out(&entry, flaw));
        }
        if entry.kind == EntryKind::Directory {
            entry.size = 0;
        }
        if entry.size > self.max_file_size {
            return Err(left_out(&entry, "it claims to be larger than a file can be"));
        }
        Ok(entry)
    }
}

pub fn left_out(entry: &Entry, reason: &str) -> Error {
    ErrorKind::Damaged.because(format!("left out \"{:.MAX_NAME$}\": {reason}", entry.name))
}

fn is_too_long(name: &str) -> bool {
    name.len() > MAX_NAME && name.encode_utf16().nth(MAX_NAME).is_some()
}

fn flaw(name: &str) -> Option<&'static str> {
    match name {
        "" | "." | ".." => Some("no file can have that name"),
        _ if is_too_long(name) => Some("its name is too long"),
        _ if name.contains('/') => Some("its name has a slash"),
        _ if name.contains(char::is_control) => Some("its name has a control character"),
        _ => None,
    }
}

/// A name from a program. One that could never be shown gives `impossible`.
pub fn name(name: &OsStr, impossible: Errno) -> Answer<&str> {
    match name.to_str() {
        Some(name) if is_too_long(name) => Err(Errno::ENAMETOOLONG),
        Some(name) if flaw(name).is_none() => Ok(name),
        _ => Err(impossible),
    }
}
