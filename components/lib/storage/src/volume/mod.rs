//! The `volume` interface.

#[doc(hidden)]
pub mod export;
mod import;

pub use import::ImportedVolume;

use crate::{
    Attributes, Chunk, Data, Entry, EntryId, EntryKind, FileRange, Form, FormatOptions, Listing, OpenOptions, Payload,
    Result, Selector, Times, Transfer, VolumeInfo, chunk,
};

pub trait Volume {
    type FileSystem: FileSystem;

    fn open(&self, selector: Selector, options: OpenOptions) -> Result<Self::FileSystem>;
    fn format(&self, selector: Selector, options: &FormatOptions) -> Result<()>;
}

pub trait FileSystem {
    type Transfer: Transfer;

    fn info(&self) -> VolumeInfo;
    fn free_space(&mut self) -> Result<u64>;
    fn lookup(&mut self, folder: EntryId, name: &str) -> Result<Entry>;
    fn stat(&mut self, id: EntryId) -> Result<Entry>;
    fn list_folder(&mut self, folder: EntryId, cursor: u64) -> Result<Listing>;
    fn read(
        &mut self,
        file: EntryId,
        offset: u64,
        length: u32,
        form: Form,
        next: &[FileRange],
    ) -> Result<Chunk<Self::Transfer>>;
    fn create(&mut self, folder: EntryId, name: &str, kind: EntryKind, times: Times) -> Result<Entry>;
    fn write(&mut self, file: EntryId, offset: u64, data: &Payload) -> Result<()>;
    fn set_size(&mut self, file: EntryId, size: u64) -> Result<()>;
    fn set_times(&mut self, id: EntryId, times: Times) -> Result<()>;
    fn set_attributes(&mut self, id: EntryId, attributes: Attributes) -> Result<()>;
    fn rename(&mut self, id: EntryId, folder: EntryId, name: &str, replace: bool) -> Result<Entry>;
    fn remove(&mut self, id: EntryId) -> Result<()>;
    fn flush(&mut self) -> Result<()>;

    /// As [`read`](Self::read), with the bytes brought into memory.
    fn read_data(&mut self, file: EntryId, offset: u64, length: u32, form: Form, next: &[FileRange]) -> Result<Data> {
        chunk::fetch(length, form, |form| self.read(file, offset, length, form, next))
    }
}
