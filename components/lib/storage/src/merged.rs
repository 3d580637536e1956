//! One read that holds several small files.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{Chunk, EntryId};

/// What [`read_merged`](crate::FileSystem::read_merged) gives.
#[derive(Debug)]
pub struct Merged<T> {
    /// The bytes, with whatever lies between the files on the disk.
    pub chunk: Chunk<T>,
    /// The read's own range, and then hints in their order. If it is empty, `chunk` is a plain answer.
    pub places: Vec<Place>,
}

/// Where some of a file lies in a [`Merged`] read.
#[derive(Clone, Copy, Debug, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Place {
    /// The file.
    pub file: EntryId,
    /// Where in the file the bytes start.
    pub offset: u64,
    /// Where in the chunk they start.
    pub skip: u32,
    /// How many there are.
    pub length: u32,
}

impl<T> From<Chunk<T>> for Merged<T> {
    fn from(chunk: Chunk<T>) -> Self {
        Self { chunk, places: Vec::new() }
    }
}
