//! The `volume` interface.

#[doc(hidden)]
pub mod export;
mod import;

pub use import::ImportedVolume;

use crate::names::{Details, Features};
use crate::{
    Attributes, Chunk, Data, Entry, EntryId, EntryKind, ErrorKind, FileRange, Form, FormatOptions, Listing, Merged,
    OpenOptions, Parcel, Payload, Result, Selector, Times, Transfer, VolumeInfo, chunk,
};

/// A file system driver, such as exFAT's. It finds its volumes on the disks below it.
pub trait Volume {
    /// A volume that this driver has opened.
    type FileSystem: FileSystem;

    /// Opens the first disk that `selector` means and that this driver can read.
    ///
    /// If none is its own, the error is [`Unrecognized`](crate::ErrorKind::Unrecognized). A volume that is dirty or
    /// damaged is refused for writing. Nothing keeps a second writer out.
    fn open(&self, selector: Selector, options: OpenOptions) -> Result<Self::FileSystem>;
    /// Replaces what is on the one disk that `selector` means with an empty file system.
    fn format(&self, selector: Selector, options: &FormatOptions) -> Result<()>;
}

/// An open volume. Files and folders go by [`EntryId`], starting from the root's, which [`info`](Self::info) gives.
///
/// It has no clock: each time that it stores comes from the caller. Dropping it does not flush, so changes since
/// the last [`flush`](Self::flush) fare as in a power cut.
pub trait FileSystem {
    /// The USB transfer that a [`Chunk::Held`] from this volume keeps its bytes in.
    type Transfer: Transfer;

    /// The volume's format, label, size and root folder.
    fn info(&self) -> VolumeInfo;
    /// The bytes that are free.
    fn free_space(&mut self) -> Result<u64>;
    /// Finds a name in a folder, ignoring case if the format does.
    fn lookup(&mut self, folder: EntryId, name: &str) -> Result<Entry>;
    /// The entry with this id, as it is now.
    fn stat(&mut self, id: EntryId) -> Result<Entry>;
    /// One page of a folder. The first `cursor` is 0, and each page gives the next.
    fn list_folder(&mut self, folder: EntryId, cursor: u64) -> Result<Listing>;
    /// Reads at most `length` bytes; ask again for the rest. The chunk is empty only at the end of the file, or if
    /// `length` is 0. `next` lists the ranges that will be wanted next, of any file.
    fn read(
        &mut self,
        file: EntryId,
        offset: u64,
        length: u32,
        form: Form,
        next: &[FileRange],
    ) -> Result<Chunk<Self::Transfer>>;
    /// Makes an empty file or folder. A time that is `None` is the driver's to choose.
    fn create(&mut self, folder: EntryId, name: &str, kind: EntryKind, times: Times) -> Result<Entry>;
    /// Writes all of `data` at any offset. A gap before it reads as zeros, and the file's times stay as they are.
    fn write(&mut self, file: EntryId, offset: u64, data: &Payload) -> Result<()>;
    /// Cuts the file, or extends it with zeros. Setting the size before writing helps to keep the file in one piece.
    fn set_size(&mut self, file: EntryId, size: u64) -> Result<()>;
    /// Changes the times that are not `None`.
    fn set_times(&mut self, id: EntryId, times: Times) -> Result<()>;
    /// Replaces the entry's attributes.
    fn set_attributes(&mut self, id: EntryId, attributes: Attributes) -> Result<()>;
    /// Moves an entry, and gives it under its new id.
    ///
    /// With `replace`, a file takes the place of a file, and a folder that of an empty folder.
    fn rename(&mut self, id: EntryId, folder: EntryId, name: &str, replace: bool) -> Result<Entry>;
    /// Deletes a file or an empty folder.
    fn remove(&mut self, id: EntryId) -> Result<()>;
    /// Returns when every earlier change is on the medium and the volume is marked clean.
    fn flush(&mut self) -> Result<()>;

    /// What its names can be, beyond those of exFAT. With none of these, [`details`](Self::details) adds nothing.
    fn name_features(&self) -> Features {
        Features::empty()
    }

    /// What their entries cannot say, for each id in order.
    fn details(&mut self, ids: &[EntryId]) -> Result<Vec<Details>> {
        Ok(vec![Details::default(); ids.len()])
    }

    /// As [`lookup`](Self::lookup), for a name that need not be UTF-8.
    fn lookup_bytes(&mut self, folder: EntryId, name: &[u8]) -> Result<Entry> {
        self.lookup(folder, str::from_utf8(name).map_err(|_| ErrorKind::NotFound.because("no such file or folder"))?)
    }

    /// As [`write`](Self::write). A driver that keeps the data, or only passes it on, need not copy it.
    fn write_parcel(&mut self, file: EntryId, offset: u64, data: &Parcel) -> Result<()> {
        self.write(file, offset, &data.payload())
    }

    /// As [`write`](Self::write), in whichever form reaches the disk soonest.
    fn write_bytes(&mut self, file: EntryId, offset: u64, bytes: &[u8]) -> Result<()> {
        self.write_parcel(file, offset, &Payload::copy_of(bytes).into())
    }

    /// As [`read`](Self::read), but hinted ranges that lie close by may come too, so that they need no call of their own.
    /// What it gives is stale once those files change.
    fn read_merged(&mut self, range: FileRange, form: Form, next: &[FileRange]) -> Result<Merged<Self::Transfer>> {
        self.read(range.file, range.offset, range.length, form, next).map(Merged::from)
    }

    /// As [`read`](Self::read), with the bytes brought into memory.
    fn read_data(&mut self, file: EntryId, offset: u64, length: u32, form: Form, next: &[FileRange]) -> Result<Data> {
        chunk::fetch(length, form, |form| self.read(file, offset, length, form, next))
    }
}
