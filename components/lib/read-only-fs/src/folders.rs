//! Going through a folder's slots, and finding a name among them.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use hashlink::LinkedHashMap;
use usbstack_storage::{Error, ErrorKind, MAX_FOLDER_ENTRIES, Result};

use crate::{Name, Parser, damaged, is_local};

/// A folder's positions are below this.
pub const MAX_POSITION: u64 = (1 << 29) - 1;
/// Enough to put a hashed folder's nodes in the order of the disk.
const NAMES_IN_PAGE: usize = 4096;
const SLOTS_IN_PAGE: usize = 1 << 16;
/// More in one page, and the rest of the folder is not worth the time that each can take.
const MAX_FAULTS: usize = 256;
const MAX_INDEXES: usize = 64;

pub struct Folders<P: Parser> {
    open: Option<(u64, P::Folder)>,
    /// By folder, least recently used first.
    indexes: LinkedHashMap<u64, Index>,
    ignores_case: bool,
}

/// A name, and its position.
pub type Found<P> = (u64, Name<<P as Parser>::Target>);

pub struct Page<P: Parser> {
    pub names: Vec<Found<P>>,
    pub faults: Vec<Error>,
    pub next: Option<u64>,
}

#[derive(Default)]
struct Index {
    /// The hash and the position of each name, sorted.
    names: Vec<(u32, u32)>,
    /// Why it may lack some.
    fault: Option<Error>,
}

impl<P: Parser> Folders<P> {
    pub fn new(ignores_case: bool) -> Self {
        Self { open: None, indexes: LinkedHashMap::new(), ignores_case }
    }

    fn open(&mut self, parser: &mut P, key: u64) -> Result<&mut P::Folder> {
        let open = match self.open.take().filter(|(open, _)| *open == key) {
            Some(open) => open,
            None => (key, parser.open_folder(key)?),
        };
        Ok(&mut self.open.insert(open).1)
    }

    pub fn page(&mut self, parser: &mut P, key: u64, position: u64) -> Result<Page<P>> {
        let folder = self.open(parser, key)?;
        let mut page = Page { names: Vec::new(), faults: Vec::new(), next: Some(position) };
        for _ in 0..SLOTS_IN_PAGE {
            let Some(position) = page.next.take_if(|_| page.names.len() < NAMES_IN_PAGE) else { break };
            let Some(slot) = parser.slot(folder, position) else { break };
            if position >= MAX_POSITION {
                page.faults.push(ErrorKind::Limit.because("only the first 512 MiB of a folder are read"));
                break;
            }
            match slot.name {
                Ok(name) => page.names.extend(name.map(|name| (position, name))),
                Err(error) if !is_local(&error) => return Err(error),
                Err(error) => page.faults.push(error),
            }
            if page.faults.len() == MAX_FAULTS || slot.next <= position {
                let cause = match slot.next <= position {
                    true => format!("its slot at {position} leads back to {}", slot.next),
                    false => format!("it has {MAX_FAULTS} faults"),
                };
                page.faults.push(damaged(format!("the rest of this folder is not read: {cause}")));
                break;
            }
            page.next = Some(slot.next);
        }
        Ok(page)
    }

    pub fn name_at(&mut self, parser: &mut P, key: u64, position: u64) -> Result<Name<P::Target>> {
        let folder = self.open(parser, key)?;
        let name = parser.slot(folder, position).map(|slot| slot.name).transpose()?.flatten();
        name.ok_or_else(|| ErrorKind::NotFound.because("no entry has that id"))
    }

    /// The name as lookups compare it when none is the same. One that is not UTF-8 goes by the text that is shown.
    fn loosely<'a>(&self, name: &'a [u8]) -> Cow<'a, str> {
        match String::from_utf8_lossy(name) {
            text if !self.ignores_case => text,
            text => usbstack_text::folded(&text).into(),
        }
    }

    fn hash(&self, name: &[u8]) -> u32 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one(self.loosely(name)) as u32
    }

    fn index(&mut self, parser: &mut P, key: u64) -> Result<Index> {
        let (mut index, mut next) = (Index::default(), Some(0));
        while let Some(position) = next {
            if index.names.len() > MAX_FOLDER_ENTRIES {
                index.fault = Some(ErrorKind::Limit.because(format!("it has more than {MAX_FOLDER_ENTRIES} entries")));
                break;
            }
            let page = self.page(parser, key, position)?;
            index.names.extend(page.names.iter().map(|(position, name)| (self.hash(&name.bytes), *position as u32)));
            (index.fault, next) = (index.fault.or(page.faults.into_iter().next()), page.next);
        }
        index.names.sort_unstable();
        Ok(index)
    }

    /// The name itself, or else the first that is like it.
    pub fn find(&mut self, parser: &mut P, key: u64, wanted: &[u8]) -> Result<Option<Found<P>>> {
        let index = self.indexes.remove(&key).map_or_else(|| self.index(parser, key), Ok)?;
        let found = self.search(parser, key, &index, wanted);
        let mut names = index.names.len() + self.indexes.values().map(|index| index.names.len()).sum::<usize>();
        while (names > MAX_FOLDER_ENTRIES || self.indexes.len() >= MAX_INDEXES)
            && let Some((_, oldest)) = self.indexes.pop_front()
        {
            names -= oldest.names.len();
        }
        self.indexes.insert(key, index);
        found
    }

    fn search(&mut self, parser: &mut P, key: u64, index: &Index, wanted: &[u8]) -> Result<Option<Found<P>>> {
        let (hash, mut alike) = (self.hash(wanted), None);
        let first = index.names.partition_point(|(other, _)| *other < hash);
        for &(_, position) in index.names[first..].iter().take_while(|(other, _)| *other == hash) {
            let name = self.name_at(parser, key, position.into())?;
            if name.bytes == wanted {
                return Ok(Some((position.into(), name)));
            }
            if alike.is_none() && str::from_utf8(wanted).is_ok() && self.loosely(&name.bytes) == self.loosely(wanted) {
                alike = Some((position.into(), name));
            }
        }
        match (&alike, &index.fault) {
            (None, Some(fault)) => Err(fault.clone().context("it may be in a part of its folder that cannot be read")),
            _ => Ok(alike),
        }
    }
}
