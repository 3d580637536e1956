use zerocopy::FromBytes;

use super::{abi, import};
use crate::names::{self, Details, Features};
use crate::{
    Attributes, Chunk, Entry, EntryId, EntryKind, ErrorKind, FileRange, FileSystem, Form, FormatOptions,
    ImportedVolume, Listing, MAX_PAYLOAD, Merged, OpenOptions, Parcel, Payload, Place, Result, Selector, Times, Volume,
    VolumeInfo, WasiTransfer,
};

/// As [`ImportedVolume`], with the shortcuts and `names` of the part below. The component may not import a `block` too.
#[derive(Clone, Copy, Default)]
pub struct ShortcutVolume;

/// A volume that [`ShortcutVolume`] opened.
pub struct ShortcutFileSystem(<ImportedVolume as Volume>::FileSystem);

impl Volume for ShortcutVolume {
    type FileSystem = ShortcutFileSystem;

    fn open(&self, selector: Selector, options: OpenOptions) -> Result<ShortcutFileSystem> {
        ImportedVolume.open(selector, options).inspect(|_| abi::allow_pick_up()).map(ShortcutFileSystem)
    }

    fn format(&self, selector: Selector, options: &FormatOptions) -> Result<()> {
        ImportedVolume.format(selector, options)
    }
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $($argument: $type),*) -> Result<$result> {
            self.0.$name($($argument),*)
        }
    )*};
}

impl FileSystem for ShortcutFileSystem {
    type Transfer = WasiTransfer;

    fn info(&self) -> VolumeInfo {
        self.0.info()
    }

    fn read(
        &mut self,
        file: EntryId,
        offset: u64,
        length: u32,
        form: Form,
        next: &[FileRange],
    ) -> Result<Chunk<WasiTransfer>> {
        import::pick_up(length, FileSystem::read(&mut self.0, file, offset, length, form, next)?)
    }

    fn read_merged(&mut self, range: FileRange, form: Form, next: &[FileRange]) -> Result<Merged<WasiTransfer>> {
        // By value, the slack between the files would cross each link too.
        if form != Form::Held {
            return FileSystem::read(self, range.file, range.offset, range.length, form, next).map(Merged::from);
        }
        abi::allow_merging();
        let answer = self.0.read(range.file, range.offset, range.length, form, next)?;
        let chunk = import::pick_up(MAX_PAYLOAD, Chunk::try_from_wire(answer, MAX_PAYLOAD)?)?;
        let places = abi::merged_places();
        let places = Vec::from_iter(places.chunks(size_of::<Place>()).flat_map(Place::read_from_bytes));
        Ok(Merged { chunk: if places.is_empty() { chunk.at_most(range.length)? } else { chunk }, places })
    }

    fn write(&mut self, file: EntryId, offset: u64, data: &Payload) -> Result<()> {
        match data {
            Payload::Zeros(_) => self.0.write(file, offset, data),
            _ => self.write_bytes(file, offset, &data.bytes(0..data.len())),
        }
    }

    fn write_bytes(&mut self, file: EntryId, offset: u64, bytes: &[u8]) -> Result<()> {
        import::write_bytes(bytes, |data| self.0.write(file, offset, data))
    }

    fn write_parcel(&mut self, file: EntryId, offset: u64, data: &Parcel) -> Result<()> {
        import::write_parcel(data, |data| self.0.write(file, offset, data))
    }

    fn name_features(&self) -> Features {
        names::import::features_of(self.info().disk.id)
    }

    fn details(&mut self, ids: &[EntryId]) -> Result<Vec<Details>> {
        let details = names::import::details_of(self.info().disk.id, ids)?;
        if details.len() != ids.len() {
            return Err(ErrorKind::Protocol.because("a driver described other entries than it was asked about"));
        }
        Ok(details)
    }

    fn lookup_bytes(&mut self, folder: EntryId, name: &[u8]) -> Result<Entry> {
        names::import::lookup_bytes(self.info().disk.id, folder, name)
    }

    forward! {
        free_space() -> u64;
        lookup(folder: EntryId, name: &str) -> Entry;
        stat(id: EntryId) -> Entry;
        list_folder(folder: EntryId, cursor: u64) -> Listing;
        create(folder: EntryId, name: &str, kind: EntryKind, times: Times) -> Entry;
        set_size(file: EntryId, size: u64) -> ();
        set_times(id: EntryId, times: Times) -> ();
        set_attributes(id: EntryId, attributes: Attributes) -> ();
        rename(id: EntryId, folder: EntryId, name: &str, replace: bool) -> Entry;
        remove(id: EntryId) -> ();
        flush() -> ();
    }
}
