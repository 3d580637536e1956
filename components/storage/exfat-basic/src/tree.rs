//! Gives ids to the parser's files and folders as they are found.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use exfat::directory::Item;
use usbstack_storage::{
    Attributes, Chunk, Disk, Entry, EntryId, EntryKind, ErrorKind, FileRange, FileSystem, Form, Listing, Payload,
    Result, Times, VolumeInfo,
};

use crate::reader::{Reader, explain};
use crate::refuse;

pub const ROOT: EntryId = 0;
/// The parser hides cluster numbers, so this is also what ends a folder that contains itself.
const MAX_ENTRIES: usize = 250_000;
const PAGE_ENTRIES: usize = 256;
const MAX_READ: u32 = 4 << 20;

pub struct Tree<D: Disk> {
    info: VolumeInfo,
    /// Ids count from 1 in this list.
    items: Vec<Item<Reader<D>>>,
    children: BTreeMap<EntryId, Range<EntryId>>,
    /// By folder and name in upper case.
    names: BTreeMap<(EntryId, String), EntryId>,
}

impl<D: Disk> Tree<D> {
    pub(crate) fn new(info: VolumeInfo, root: Vec<Item<Reader<D>>>) -> Result<Self> {
        let mut tree = Self { info, items: Vec::new(), children: BTreeMap::new(), names: BTreeMap::new() };
        tree.adopt(ROOT, root)?;
        Ok(tree)
    }

    fn adopt(&mut self, folder: EntryId, items: Vec<Item<Reader<D>>>) -> Result<Range<EntryId>> {
        if self.items.len() + items.len() > MAX_ENTRIES {
            return Err(ErrorKind::Limit.because(format!("exfat-basic keeps {MAX_ENTRIES} entries at most")));
        }
        let first = self.items.len() as u64 + 1;
        let ids = first..first + items.len() as u64;
        self.items.extend(items);
        for id in ids.clone() {
            let name = self.stat(id)?.name.to_uppercase();
            self.names.insert((folder, name), id);
        }
        self.children.insert(folder, ids.clone());
        Ok(ids)
    }

    /// `None` for the root.
    fn item(&mut self, id: EntryId) -> Result<Option<&mut Item<Reader<D>>>> {
        let Some(index) = id.checked_sub(1) else { return Ok(None) };
        let item = usize::try_from(index).ok().and_then(|index| self.items.get_mut(index));
        item.map(Some).ok_or_else(|| ErrorKind::NotFound.because("no such file or folder"))
    }

    fn children(&mut self, folder: EntryId) -> Result<Range<EntryId>> {
        if let Some(ids) = self.children.get(&folder) {
            return Ok(ids.clone());
        }
        let Some(Item::Directory(directory)) = self.item(folder)? else {
            return Err(ErrorKind::NotADirectory.because("not a folder"));
        };
        let items = directory.open().map_err(|error| explain(&error))?;
        self.adopt(folder, items)
    }
}

impl<D: Disk> FileSystem for Tree<D> {
    type Transfer = D::Transfer;

    fn info(&self) -> VolumeInfo {
        self.info.clone()
    }

    fn free_space(&mut self) -> Result<u64> {
        // Nothing can be written.
        Ok(0)
    }

    fn lookup(&mut self, folder: EntryId, name: &str) -> Result<Entry> {
        self.children(folder)?;
        let id = self.names.get(&(folder, name.to_uppercase())).copied();
        self.stat(id.ok_or_else(|| ErrorKind::NotFound.because("no such file or folder"))?)
    }

    fn stat(&mut self, id: EntryId) -> Result<Entry> {
        let (name, kind, size) = match self.item(id)? {
            None => ("", EntryKind::Directory, 0),
            Some(Item::Directory(directory)) => (directory.name(), EntryKind::Directory, 0),
            Some(Item::File(file)) => (file.name(), EntryKind::File, file.len()),
        };
        Ok(Entry { id, name: name.into(), kind, size, attributes: Attributes::empty(), times: Times::default() })
    }

    fn list_folder(&mut self, folder: EntryId, cursor: u64) -> Result<Listing> {
        let ids = self.children(folder)?;
        let mut rest = ids.start.max(cursor)..ids.end;
        let entries = rest.by_ref().take(PAGE_ENTRIES).map(|id| self.stat(id)).collect::<Result<_>>()?;
        Ok(Listing { entries, skipped: Vec::new(), next: rest.next() })
    }

    fn read(
        &mut self,
        file: EntryId,
        offset: u64,
        length: u32,
        _: Form,
        _: &[FileRange],
    ) -> Result<Chunk<D::Transfer>> {
        let Some(Item::File(file)) = self.item(file)? else {
            return Err(ErrorKind::IsADirectory.because("this is a folder"));
        };
        let mut bytes = vec![0; file.len().saturating_sub(offset).min(length.min(MAX_READ).into()) as usize];
        if !bytes.is_empty() {
            let reader = file.open().map_err(|error| explain(&error))?;
            let mut reader = reader.ok_or_else(|| ErrorKind::Damaged.because("the file has a size but no clusters"))?;
            reader
                .seek(SeekFrom::Start(offset))
                .and_then(|_| reader.read_exact(&mut bytes))
                .map_err(|error| explain(&error))?;
        }
        Ok(Chunk::Bytes(bytes))
    }

    fn create(&mut self, _: EntryId, _: &str, _: EntryKind, _: Times) -> Result<Entry> {
        refuse()
    }

    fn write(&mut self, _: EntryId, _: u64, _: &Payload) -> Result<()> {
        refuse()
    }

    fn set_size(&mut self, _: EntryId, _: u64) -> Result<()> {
        refuse()
    }

    fn set_times(&mut self, _: EntryId, _: Times) -> Result<()> {
        refuse()
    }

    fn set_attributes(&mut self, _: EntryId, _: Attributes) -> Result<()> {
        refuse()
    }

    fn rename(&mut self, _: EntryId, _: EntryId, _: &str, _: bool) -> Result<Entry> {
        refuse()
    }

    fn remove(&mut self, _: EntryId) -> Result<()> {
        refuse()
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }
}
