//! The `repair` interface. `wit/extensions/repair.wit` is its contract.

/// Generates bindings for one side of `repair`, over this module's types.
macro_rules! bind_repair {
    ($world:literal $(, $($option:tt)+)?) => {
        wit_bindgen::generate!({
            path: ["../../../wit/usb", "../../../wit/storage", "../../../wit/extensions"],
            inline: $world,
            type_section_suffix: $world,
            with: {
                "wasi:usb/errors@0.2.1": usbstack_usb::bindings::wasi::usb::errors,
                "wasi:usb/transfers@0.2.1": usbstack_usb::bindings::wasi::usb::transfers,
                "usbstack:storage/types@0.1.0": crate::types,
                "usbstack:extensions/repair@0.1.0": generate,
                "usbstack:extensions/repair@0.1.0/repair-options": crate::RepairOptions,
                "usbstack:extensions/repair@0.1.0/finding": crate::Finding,
                "usbstack:extensions/repair@0.1.0/repair-report": crate::RepairReport,
            },
            $($($option)+)?
        });
    };
}

#[doc(hidden)]
pub mod export;
mod import;

pub use import::ImportedRepair;

use crate::{Result, Selector, Timestamp, VolumeInfo};

/// Mends volumes. A file system implements this beside [`Volume`](crate::Volume).
pub trait Repair {
    /// Mends the volume that [`Volume::open`](crate::Volume::open) would read, which must not be open.
    /// An error means that nothing was written.
    fn repair(&self, selector: Selector, options: RepairOptions) -> Result<RepairReport>;
}

/// How to repair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RepairOptions {
    /// Writes nothing, and reports what would be done.
    pub dry_run: bool,
    /// The time to give any file or folder that is made.
    pub now: Timestamp,
    /// As in [`OpenOptions`](crate::OpenOptions).
    pub max_transfer: Option<u32>,
}

/// One fault of a volume. Its path and message come from the disk, so escape them before printing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// A stable name for scripts, such as `lost-chain`.
    pub kind: String,
    /// The file or folder that it concerns, from the root.
    pub path: Option<String>,
    /// One line for a person: what was wrong, and what was done.
    pub message: String,
    /// Whether it was mended, or in a dry run would be.
    pub mended: bool,
}

/// What a repair found and did.
#[derive(Clone, Debug)]
pub struct RepairReport {
    /// As it was before the repair.
    pub volume: VolumeInfo,
    /// Empty if the volume was sound.
    pub findings: Vec<Finding>,
    /// What is no fault and was left alone, but may trouble another checker.
    pub notes: Vec<Finding>,
    /// Findings and notes that are left out of long lists.
    pub omitted: u64,
    /// Whether the volume now takes writes, or after a dry run would.
    pub writable: bool,
}
