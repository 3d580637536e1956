//! What exFAT and FAT share: cluster chains, folders of 32-byte entries, and the order of writes.
//!
//! A driver describes its structures as a [`Format`]; [`open`] makes a file system of it.
//! This is the inside of those two drivers, not an interface for others to build on: that is `usbstack-fs-common`.

mod driver;
mod format;
mod fs;
mod gaps;
mod heap;
pub mod name;
#[doc(hidden)]
pub mod repair;
mod store;
mod time;
mod up_case;

pub use driver::{format, identify, open, open_with};
pub use format::{Format, Item, Record, SLOT, Slot, Summary, attribute_bits, attributes_of};
pub use fs::{ClusterFs, Slots};
pub use heap::{FIRST_CLUSTER, Geometry, Heap, Layout, MAX_FOLDER_SIZE, Stream, Table, Width};
pub use store::{Phase, SECTOR, Store, write_padded, write_zeros};
pub use time::DosTime;
pub use up_case::UpCase;

/// The error for a volume that contradicts itself.
pub fn damaged(how: impl std::fmt::Display) -> usbstack_storage::Error {
    usbstack_fs_common::damaged(how)
}
