use usbstack_storage::{
    Attributes, Chunk, Entry, EntryId, EntryKind, FileRange, FileSystem, Form, Listing, Merged, Parcel, Payload,
    Result, Times, VolumeInfo,
};

/// The file system that was chosen.
pub enum Either<A, B> {
    First(A),
    Second(B),
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $($argument: $type),*) -> Result<$result> {
            match self {
                Self::First(volume) => volume.$name($($argument),*),
                Self::Second(volume) => volume.$name($($argument),*),
            }
        }
    )*};
}

impl<A: FileSystem, B: FileSystem<Transfer = A::Transfer>> FileSystem for Either<A, B> {
    type Transfer = A::Transfer;

    fn info(&self) -> VolumeInfo {
        match self {
            Self::First(volume) => volume.info(),
            Self::Second(volume) => volume.info(),
        }
    }

    forward! {
        free_space() -> u64;
        lookup(folder: EntryId, name: &str) -> Entry;
        stat(id: EntryId) -> Entry;
        list_folder(folder: EntryId, cursor: u64) -> Listing;
        read(file: EntryId, offset: u64, length: u32, form: Form, next: &[FileRange]) -> Chunk<Self::Transfer>;
        read_merged(range: FileRange, form: Form, next: &[FileRange]) -> Merged<Self::Transfer>;
        create(folder: EntryId, name: &str, kind: EntryKind, times: Times) -> Entry;
        write(file: EntryId, offset: u64, data: &Payload) -> ();
        write_parcel(file: EntryId, offset: u64, data: &Parcel) -> ();
        set_size(file: EntryId, size: u64) -> ();
        set_times(id: EntryId, times: Times) -> ();
        set_attributes(id: EntryId, attributes: Attributes) -> ();
        rename(id: EntryId, folder: EntryId, name: &str, replace: bool) -> Entry;
        remove(id: EntryId) -> ();
        flush() -> ();
    }
}
