//! All of a read-only file system but its parser.
//!
//! A format implements [`Parser`], which says what is at a place in a folder and where a file's bytes lie.
//! [`driver!`] makes a [`Volume`](usbstack_storage::Volume) of that, with ids, lookups, links and streams.
//! File data is handed off, and small files are read together.

#![deny(missing_docs)]

mod decode;
mod folders;
mod fs;
mod known;
mod parser;
mod read;
mod runs;

pub use decode::{civil_time, name_from_utf16, slice, view};
pub use fs::ReadOnlyFs;
pub use parser::{About, Content, Data, File, Name, Node, Parser, Piece, Slot};
pub use runs::Runs;
pub use usbstack_fs_common::{PageCache, damaged};
use usbstack_fs_common::{describe, open_first};
use usbstack_storage::{Block, Error, ErrorKind, OpenOptions, Result, Selector};

/// The longest target that a link may have, in bytes. Windows allows 16 KiB.
pub const MAX_LINK: u64 = 16 << 10;

/// The error for a feature that the parser lacks, such as `unsupported("zisofs compression")`.
pub fn unsupported(feature: impl std::fmt::Display) -> Error {
    ErrorKind::Unsupported.because(format!("{feature} is not supported"))
}

/// Whether an error concerns only the thing that was being read, so that a copy of it, or the next, is worth a try.
pub fn is_local(error: &Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind, Damaged | Device | Unsupported | Limit)
}

fn read_only(format: &str) -> Error {
    ErrorKind::ReadOnly.because(format!("{format} is read-only: this driver does not write it"))
}

/// Opens the first listed disk that is `P`'s, or gives the most telling reason that none is.
pub fn open<P: Parser, B: Block<Disk = P::Disk>>(
    block: &B,
    selector: Selector,
    options: OpenOptions,
) -> Result<ReadOnlyFs<P>> {
    let (parser, about, disk) = open_first(block, selector, OpenOptions { write: false, ..options }, |disk| {
        let mut cache = PageCache::new(disk)?;
        if !P::is_own(&mut cache)? {
            return Err(ErrorKind::Unrecognized.because(describe(&mut cache)?));
        }
        let disk = cache.info().clone();
        P::mount(cache).map(|(parser, about)| (parser, about, disk))
    })?;
    if about.capacity > disk.size {
        log::warn!(
            "the volume has {} bytes, but its disk only {}: it may have been cut short",
            about.capacity,
            disk.size
        );
    }
    if options.write { Err(read_only(&about.format)) } else { ReadOnlyFs::new(parser, about, disk) }
}

/// Defines a driver over a [`Parser`] that is generic over its disk: `driver!(Minix = Reader)`.
#[macro_export]
macro_rules! driver {
    ($(#[$doc:meta])* $name:ident = $parser:ident) => {
        $(#[$doc])*
        pub struct $name<B>(pub B);

        const _: () = {
            use ::usbstack_storage::*;

            impl<B: Block> Volume for $name<B> {
                type FileSystem = $crate::ReadOnlyFs<$parser<B::Disk>>;

                fn open(&self, selector: Selector, options: OpenOptions) -> Result<Self::FileSystem> {
                    $crate::open(&self.0, selector, options)
                }

                fn format(&self, _: Selector, options: &FormatOptions) -> Result<()> {
                    Err(ErrorKind::Unrecognized.because(format!("a read-only driver cannot make {}", options.format)))
                }
            }
        };
    };
}
