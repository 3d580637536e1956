//! The read-only formats on damaged disks: samples of each, ways to damage them, and a walk of what is left.

pub mod bitlocker;
mod samples;
mod seals;
mod specimen;
mod walk;

pub use samples::samples;
pub use specimen::{Edit, Specimen};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Ntfs,
    Ext,
    Iso9660,
    Udf,
    Luks,
    BitLocker,
}
