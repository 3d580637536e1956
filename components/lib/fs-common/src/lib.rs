//! What every file system driver needs, whatever its format.
//!
//! - [`open_first`] goes through a drive's disks until the driver recognizes one.
//! - [`PageCache`] reads metadata, with read-ahead, and works around bad blocks.
//! - [`merge`] joins the reads of small files.
//! - [`identify`] and [`describe`] say what a disk holds when it is not the driver's own.
//!
//! ```
//! use usbstack_fs_common::{PageCache, describe, open_first};
//! use usbstack_storage::{Block, ErrorKind, OpenOptions, Result, Selector};
//!
//! /// Opens the first disk that has ext's magic number.
//! fn open<B: Block>(block: &B, selector: Selector, options: OpenOptions) -> Result<PageCache<B::Disk>> {
//!     open_first(block, selector, options, |disk| {
//!         let mut cache = PageCache::new(disk)?;
//!         if cache.peek(1080, 2)?.is_some_and(|magic| magic == [0x53, 0xEF]) {
//!             return Ok(cache);
//!         }
//!         Err(ErrorKind::Unrecognized.because(describe(&mut cache)?))
//!     })
//! }
//! ```

#![deny(missing_docs)]

mod choose;
pub mod merge;
mod page_cache;
mod probe;
mod signatures;

pub use choose::{disk_to_format, open_first, place};
pub use page_cache::{PAGE_SIZE, PageCache};
pub use probe::{describe, identify, signature_areas};
use usbstack_storage::{Error, ErrorKind};

/// The error for a volume that contradicts itself.
pub fn damaged(how: impl std::fmt::Display) -> Error {
    ErrorKind::Damaged.because(format!("the volume is damaged: {how}"))
}
