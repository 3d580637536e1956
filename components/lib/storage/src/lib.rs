//! The `block` and `volume` interfaces for drivers and applications. `wit/storage` is their contract.
//!
//! A driver implements [`Block`] or [`Volume`] over the trait of the layer below, so it builds natively too.
//! [`ImportedBlock`], [`export_block!`] and their `volume` twins make it a component.
//! [`ShortcutBlock`] and [`ShortcutVolume`] import the same with quicker ways for data.
//!
//! This reads a file from any file system, whether it is linked in or is another component:
//!
//! ```
//! use usbstack_storage::{FileSystem, Form, OpenOptions, Result, Selector, Volume};
//!
//! fn read_file(driver: &impl Volume, name: &str) -> Result<Vec<u8>> {
//!     let mut volume = driver.open(Selector::default(), OpenOptions::default())?;
//!     let file = volume.lookup(volume.info().root, name)?;
//!     let mut bytes = Vec::new();
//!     loop {
//!         // A read may be short. It is empty at the end of the file.
//!         let data = volume.read_data(file.id, bytes.len() as u64, 1 << 20, Form::Held, &[])?;
//!         if data.is_empty() {
//!             return Ok(bytes);
//!         }
//!         bytes.extend_from_slice(&data);
//!     }
//! }
//! ```

#![deny(missing_docs)]

#[macro_use]
mod bind;
pub mod block;
mod chunk;
mod error;
mod merged;
pub mod names;
mod parcel;
mod payload;
pub mod repair;
pub mod shortcuts;
pub mod volume;

#[allow(unsafe_code, missing_docs)]
mod bindings {
    wit_bindgen::generate!({
        path: ["../../../wit/usb", "../../../wit/storage"],
        inline: "package usbstack:bindings; world types { import usbstack:storage/types@0.1.0; }",
        with: {
            "wasi:usb/errors@0.2.1": usbstack_usb::bindings::wasi::usb::errors,
            "wasi:usb/transfers@0.2.1": usbstack_usb::bindings::wasi::usb::transfers,
            "usbstack:storage/types@0.1.0": generate,
            "usbstack:storage/types@0.1.0/error": crate::error::Error,
        },
        generate_unused_types: true,
        additional_type_attributes: {
            "usbstack:storage/types@0.1.0/line": [#[derive(zerocopy::FromBytes, zerocopy::IntoBytes, zerocopy::Immutable)]],
            "usbstack:storage/types@0.1.0/selector": [#[derive(Default, PartialEq, Eq)]],
            "usbstack:storage/types@0.1.0/disk-id": [#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Hash)]],
            "usbstack:storage/types@0.1.0/disk-info": [#[derive(PartialEq, Eq)]],
            "usbstack:storage/types@0.1.0/open-options": [#[derive(Default, PartialEq, Eq)]],
            "usbstack:storage/types@0.1.0/extent": [#[derive(PartialEq, Eq)]],
            "usbstack:storage/types@0.1.0/file-range": [#[derive(PartialEq, Eq)]],
            "usbstack:storage/types@0.1.0/timestamp": [#[derive(PartialEq, Eq)]],
            "usbstack:storage/types@0.1.0/times": [#[derive(Default, PartialEq, Eq)]],
            "usbstack:storage/types@0.1.0/entry": [#[derive(PartialEq, Eq)]],
        },
    });
}

/// The generated `types` interface, for components that name it in their own WIT.
pub mod types {
    pub use crate::bindings::usbstack::storage::types::*;
    pub use crate::error::Error;
}

pub use block::{Block, Disk, ImportedBlock};
pub use chunk::{Chunk, Data};
pub use merged::{Merged, Place};
pub use parcel::Parcel;
pub use repair::{Finding, ImportedRepair, Repair, RepairOptions, RepairReport};
pub use shortcuts::{ShortcutBlock, ShortcutVolume};
pub use types::{
    Attributes, DiskId, DiskInfo, Entry, EntryId, EntryKind, Error, ErrorKind, Extent, FileRange, Form, FormatOptions,
    Line, Listing, OpenOptions, Packed, Payload, Selector, Times, Timestamp, VolumeInfo,
};
pub use usbstack_usb::{Transfer, WasiTransfer};
pub use volume::{FileSystem, ImportedVolume, Volume};

/// How many hints of a read are worth giving. Our file systems look at no more.
pub const MAX_HINTS: usize = 128;

/// The result of a call on a disk or a volume.
pub type Result<T> = std::result::Result<T, Error>;

/// The most that one write may carry.
pub const MAX_PAYLOAD: u32 = 16 << 20;
/// The sizes that a disk's blocks can have.
pub const BLOCK_SIZES: [u32; 4] = [512, 1024, 2048, 4096];
/// The entries in exFAT's largest folder. An application can take a longer listing to be endless.
pub const MAX_FOLDER_ENTRIES: usize = 2_796_202;

/// A component's one driver. The export macros implement this.
#[doc(hidden)]
pub trait Singleton: 'static {
    type Driver: 'static;
    /// Finds the data that a ticket names, in a component that exports `shortcuts`.
    const REDEEM: Option<fn(shortcuts::Ticket) -> Option<Parcel>> = None;
    fn with<R>(call: impl FnOnce(&Self::Driver) -> R) -> R;
}

#[doc(hidden)]
#[macro_export]
macro_rules! singleton {
    ($name:ident: $driver:ty = $new:expr $(; $parcels:ident)?) => {
        $($crate::export_shortcuts!($parcels);)?
        struct $name;
        impl $crate::Singleton for $name {
            type Driver = $driver;
            $(
                const REDEEM: Option<fn($crate::shortcuts::Ticket) -> Option<$crate::Parcel>> =
                    Some($crate::shortcuts::export::$parcels);
            )?
            fn with<R>(call: impl FnOnce(&$driver) -> R) -> R {
                ::std::thread_local!(static DRIVER: $driver = $new);
                DRIVER.with(call)
            }
        }
    };
}
