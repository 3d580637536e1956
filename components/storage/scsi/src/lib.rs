//! SCSI disks over any USB transport.
//!
//! A [`Transport`] carries commands. [`Drives`] makes a `Block` of it: it finds drives, starts their units,
//! retries, reads ahead by hints and writes behind.

#![deny(missing_docs)]

mod command;
mod disk;
mod drives;
mod link;
mod read;
mod reply;
mod sense;
mod transport;
mod unit;
mod write;

pub use command::{Command, Direction};
pub use disk::ScsiDisk;
pub use drives::Drives;
pub use sense::Sense;
pub use transport::{HandleOf, Outcome, TransferOf, Transport};
