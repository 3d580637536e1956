//! The `volume` interface, over a parser.

use usbstack_fs_common::merge::{Batch, LARGEST_MERGED};
use usbstack_storage::names::{Details, Features};
use usbstack_storage::{
    Attributes, Chunk, DiskInfo, Entry, EntryId, EntryKind, ErrorKind, FileRange, FileSystem, Form, Listing, Merged,
    Payload, Result, Times, VolumeInfo,
};

use crate::folders::Folders;
use crate::known::{Recent, Source, folder_id, folder_key};
use crate::read::{Keeper, Transfer};
use crate::{About, Content, File, Parser, Piece, damaged, is_local, read_only};

/// An open volume of the format that `P` reads.
pub struct ReadOnlyFs<P: Parser> {
    pub(crate) parser: P,
    pub(crate) info: VolumeInfo,
    pub(crate) root: P::Target,
    features: Features,
    pub(crate) folders: Folders<P>,
    pub(crate) recent: Recent<P::Map>,
    pub(crate) in_hand: Option<(EntryId, Source<P::Map>)>,
    pub(crate) batch: Batch,
}

impl<P: Parser> ReadOnlyFs<P> {
    pub(crate) fn new(mut parser: P, about: About<P::Target>, disk: DiskInfo) -> Result<Self> {
        let About { format, label, serial, root, cluster_size, capacity, dirty, features, ignores_case } = about;
        let Content::Folder(key) = parser.node(root).map_err(|error| error.context("the root folder"))?.content else {
            return Err(damaged("its root is no folder"));
        };
        let (disk, max_file_size) = (DiskInfo { writable: false, ..disk }, i64::MAX as u64);
        let info = VolumeInfo {
            disk,
            format,
            label,
            serial,
            root: folder_id(key),
            cluster_size,
            capacity,
            max_file_size,
            dirty,
        };
        let (folders, (recent, in_hand, batch)) = (Folders::new(ignores_case), Default::default());
        Ok(Self { parser, info, root, features, folders, recent, in_hand, batch })
    }

    fn find(&mut self, folder: u64, name: &[u8]) -> Result<Option<Entry>> {
        let found = self.folders.find(&mut self.parser, folder, name)?;
        found.map(|(position, name)| Ok(self.load(folder, position, name)?.entry.clone())).transpose()
    }

    /// `NAME:STREAM`.
    fn find_stream(&mut self, folder: u64, name: &[u8]) -> Result<Option<Entry>> {
        let parts = str::from_utf8(name).ok().and_then(|name| name.rsplit_once(':'));
        let Some((owner, wanted)) = parts.filter(|_| self.features.contains(Features::STREAMS)) else {
            return Ok(None);
        };
        let Some(owner) = self.find(folder, owner.as_bytes())? else { return Ok(None) };
        let streams = self.details_of(owner.id)?.streams;
        let alike = || streams.iter().find(|stream| stream.name.eq_ignore_ascii_case(wanted));
        streams.iter().find(|stream| stream.name == wanted).or_else(alike).map(|it| self.entry(it.id)).transpose()
    }

    /// Where a file starts, if it is small enough to be read with its neighbours.
    fn start_if_small(&mut self, file: &File<P::Map>) -> Result<Option<u64>> {
        match (1..LARGEST_MERGED.into()).contains(&file.size).then(|| self.piece(file, 0)) {
            Some(Ok(Piece::OnDisk(place))) => Ok(Some(place.start)),
            Some(Err(error)) if !is_local(&error) => Err(error),
            _ => Ok(None),
        }
    }
}

macro_rules! refuse {
    ($($name:ident($($type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $(_: $type),*) -> Result<$result> {
            Err(read_only(&self.info.format))
        }
    )*};
}

impl<P: Parser> FileSystem for ReadOnlyFs<P> {
    type Transfer = Transfer<P>;

    fn info(&self) -> VolumeInfo {
        self.info.clone()
    }

    fn free_space(&mut self) -> Result<u64> {
        Ok(self.parser.free_space()?.min(self.info.capacity))
    }

    fn lookup(&mut self, folder: EntryId, name: &str) -> Result<Entry> {
        self.lookup_bytes(folder, name.as_bytes())
    }

    fn lookup_bytes(&mut self, folder: EntryId, name: &[u8]) -> Result<Entry> {
        let folder = folder_key(folder)?;
        let found = self.find(folder, name)?.map_or_else(|| self.find_stream(folder, name), |entry| Ok(Some(entry)))?;
        found.ok_or_else(|| ErrorKind::NotFound.because("no such file or folder"))
    }

    fn stat(&mut self, id: EntryId) -> Result<Entry> {
        self.entry(id)
    }

    /// Small files come last, in the order of the disk, so that their reads merge.
    fn list_folder(&mut self, folder: EntryId, cursor: u64) -> Result<Listing> {
        let folder = folder_key(folder)?;
        let mut page = self.folders.page(&mut self.parser, folder, cursor)?;
        page.names.sort_by_key(|(_, name)| name.target);
        let mut entries = Vec::with_capacity(page.names.len());
        for (position, name) in page.names {
            match self.load(folder, position, name) {
                Ok(known) => {
                    let start = known.file.as_ref().map(|file| self.start_if_small(file)).transpose()?.flatten();
                    entries.push((start, known.entry.clone()));
                }
                Err(error) if is_local(&error) => page.faults.push(error),
                Err(error) => return Err(error),
            }
        }
        entries.sort_by_key(|(start, _)| *start);
        let entries = entries.into_iter().map(|(_, entry)| entry).collect();
        Ok(Listing { entries, skipped: page.faults, next: page.next })
    }

    fn read(
        &mut self,
        file: EntryId,
        offset: u64,
        length: u32,
        form: Form,
        next: &[FileRange],
    ) -> Result<Chunk<Self::Transfer>> {
        Ok(self.read_file(FileRange { file, offset, length }, form, next, Keeper::Driver)?.chunk)
    }

    fn read_merged(&mut self, range: FileRange, form: Form, next: &[FileRange]) -> Result<Merged<Self::Transfer>> {
        self.read_file(range, form, next, Keeper::Reader)
    }

    fn name_features(&self) -> Features {
        self.features
    }

    fn details(&mut self, ids: &[EntryId]) -> Result<Vec<Details>> {
        ids.iter().map(|&id| self.details_of(id)).collect()
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    refuse! {
        create(EntryId, &str, EntryKind, Times) -> Entry;
        write(EntryId, u64, &Payload) -> ();
        set_size(EntryId, u64) -> ();
        set_times(EntryId, Times) -> ();
        set_attributes(EntryId, Attributes) -> ();
        rename(EntryId, EntryId, &str, bool) -> Entry;
        remove(EntryId) -> ();
    }
}
