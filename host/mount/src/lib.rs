//! Shows a volume as a folder through FUSE. It parses no disk, and trusts nothing that the volume says.
//!
//! `tree` turns what the kernel asks into calls on a [`FileSystem`](usbstack_storage::FileSystem), and needs no
//! kernel itself. `fuse` carries requests to it, and `mount` decides when to flush and when to unmount.
//!
//! ```no_run
//! # fn show(volume: impl usbstack_storage::FileSystem + Send + 'static) -> Result<(), usbstack_mount::Error> {
//! use usbstack_mount::{Mount, Options};
//!
//! let mount = Mount::at("stick".as_ref())?;
//! let (_volume, outcome) = mount.serve(volume, &Options::default(), |event| eprintln!("{event:?}"));
//! # outcome }
//! ```

#![cfg(unix)]
#![deny(missing_docs)]

mod byte_names;
mod check;
mod fuse;
mod link;
mod mount;
mod nodes;
mod read_ahead;
mod shared;
mod time;
mod tree;
mod watch;

pub use mount::{Error, Event, Mount, Options};

/// What a program is answered.
type Answer<T> = Result<T, fuser::Errno>;
