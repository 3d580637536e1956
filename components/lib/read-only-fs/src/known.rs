//! Ids, and the entries that were used last.
//!
//! A file's id is its folder's key and its position there, so each of its hard links has its own. A folder's id is
//! its key alone, so a loop shows as a repeated id.

use std::collections::HashMap;
use std::rc::Rc;

use hashlink::LinkedHashMap;
use usbstack_storage::names::Details;
use usbstack_storage::{Entry, EntryId, EntryKind, Error, ErrorKind, Result};

use crate::folders::MAX_POSITION;
use crate::{Content, Data, File, Name, Node, Parser, ReadOnlyFs, damaged, is_local};

const POSITION_BITS: u32 = MAX_POSITION.count_ones();
const STREAM: u64 = 1 << 63;
const MAX_WEIGHT: usize = 6 << 20;
/// What an entry takes besides its name and its map.
const ENTRY_WEIGHT: usize = 400;
/// Folders and streams that one open volume gives ids to.
const MAX_NUMBERED: usize = 1 << 22;

pub struct Known<M> {
    pub entry: Entry,
    /// Without the streams. `None` for a plain entry.
    details: Option<Box<Details>>,
    /// `None` for a folder.
    pub file: Option<File<M>>,
    streams: Vec<(String, File<M>)>,
    weight: usize,
}

pub struct Recent<M> {
    /// By the id that a file in that place would have, least recently used first.
    entries: LinkedHashMap<u64, Rc<Known<M>>>,
    weight: usize,
    /// For each folder's key, the place of the first name that it was reached by.
    places: HashMap<u64, u64>,
    /// The owner of each stream that has an id, and which of its streams that is.
    streams: Vec<(EntryId, usize)>,
    stream_ids: HashMap<(EntryId, usize), EntryId>,
}

impl<M> Default for Recent<M> {
    fn default() -> Self {
        let (entries, weight, places, streams, stream_ids) = Default::default();
        Self { entries, weight, places, streams, stream_ids }
    }
}

/// An entry's own bytes, or those of one of its streams.
pub struct Source<M> {
    known: Rc<Known<M>>,
    stream: Option<usize>,
}

impl<M> Source<M> {
    pub fn file(&self) -> Result<&File<M>> {
        let file = self.stream.map_or(self.known.file.as_ref(), |index| self.known.streams.get(index).map(|it| &it.1));
        file.ok_or_else(|| ErrorKind::IsADirectory.because("is a folder"))
    }
}

pub fn folder_id(key: u64) -> EntryId {
    key << POSITION_BITS | MAX_POSITION
}

pub fn folder_key(id: EntryId) -> Result<u64> {
    let key = (id & STREAM == 0 && id & MAX_POSITION == MAX_POSITION).then_some(id >> POSITION_BITS);
    key.ok_or_else(|| ErrorKind::NotADirectory.because("not a folder"))
}

fn check_count(count: usize, what: &str) -> Result<()> {
    if count >= MAX_NUMBERED {
        return Err(ErrorKind::Limit.because(format!("the volume has more than {MAX_NUMBERED} {what}")));
    }
    Ok(())
}

impl<P: Parser> ReadOnlyFs<P> {
    /// The entry for a name that was found at `position` of the folder `key`.
    pub(crate) fn load(&mut self, key: u64, position: u64, name: Name<P::Target>) -> Result<Rc<Known<P::Map>>> {
        let place = key << POSITION_BITS | position;
        if let Some(known) = self.recent.entries.to_back(&place) {
            return Ok(known.clone());
        }
        let named =
            |error: Error| if is_local(&error) { error.context(String::from_utf8_lossy(&name.bytes)) } else { error };
        let node = self.parser.node(name.target).map_err(named)?;
        let known = Rc::new(self.describe(place, name.bytes, node)?);
        let recent = &mut self.recent;
        recent.weight += known.weight;
        while recent.weight > MAX_WEIGHT
            && let Some((_, oldest)) = recent.entries.pop_front()
        {
            recent.weight -= oldest.weight;
        }
        recent.entries.insert(place, known.clone());
        Ok(known)
    }

    fn describe(&mut self, place: u64, name: Vec<u8>, node: Node<P::Map>) -> Result<Known<P::Map>> {
        let (mut id, mut details) = (place, Details::default());
        let mut link = |target: Vec<u8>| Some(File::inline(details.link_target.insert(target).clone()));
        let file = match node.content {
            Content::File(file) => Some(file),
            Content::Link(target) => link(target),
            Content::DriveLink { path, elsewhere } => {
                link(self.way_to(&path, place >> POSITION_BITS)?.unwrap_or(elsewhere.into()))
            }
            Content::Special(what) => {
                details.special = Some(what);
                Some(File::inline(Vec::new()))
            }
            Content::Folder(key) if key >> (63 - POSITION_BITS) != 0 => {
                return Err(damaged("a folder is out of range"));
            }
            Content::Folder(key) => {
                check_count(self.recent.places.len(), "folders")?;
                id = folder_id(key);
                if id != self.info.root {
                    self.recent.places.entry(key).or_insert(place);
                }
                None
            }
        };
        let name = String::from_utf8(name).unwrap_or_else(|error| {
            String::from_utf8_lossy(details.stored_name.insert(error.into_bytes())).into_owned()
        });
        let (kind, size) = file.as_ref().map_or((EntryKind::Directory, 0), |file| (EntryKind::File, file.size));
        let weigh = |file: &File<_>| match &file.data {
            Data::Inline(bytes) => bytes.len(),
            Data::Runs(runs) => runs.weight(),
            Data::Own(map) => P::weight(map),
            Data::Unreadable(error) => error.message.len(),
        };
        let streams = node.streams.iter().map(|(name, stream)| ENTRY_WEIGHT + name.len() + weigh(stream));
        Ok(Known {
            weight: ENTRY_WEIGHT + name.len() + file.as_ref().map_or(0, weigh) + streams.sum::<usize>(),
            entry: Entry { id, name, kind, size, attributes: node.attributes, times: node.times },
            details: (details != Details::default()).then(|| details.into()),
            file,
            streams: node.streams,
        })
    }

    /// The way from the folder `from` to a path from the root, if that exists.
    fn way_to(&mut self, path: &str, from: u64) -> Result<Option<Vec<u8>>> {
        let (mut way, mut at) = (Vec::new(), folder_key(self.info.root).ok());
        for name in path.split('/').filter(|name| !name.is_empty()) {
            let found = at.map(|key| self.folders.find(&mut self.parser, key, name.as_bytes())).transpose()?;
            let Some((_, name)) = found.flatten() else { return Ok(None) };
            at = if let Content::Folder(key) = self.parser.node(name.target)?.content { Some(key) } else { None };
            way.push((name.bytes, at));
        }
        let parent = |key: &u64| self.recent.places.get(key).map(|place| place >> POSITION_BITS);
        let above = Vec::from_iter(std::iter::successors(Some(from), parent).take(self.recent.places.len() + 1));
        let shared =
            above.iter().rev().skip(1).zip(&way).take_while(|(key, (_, on_way))| Some(**key) == *on_way).count();
        let up = std::iter::repeat_n(&b".."[..], above.len() - 1 - shared);
        let names = Vec::from_iter(up.chain(way[shared..].iter().map(|(name, _)| &name[..])));
        Ok(Some(if names.is_empty() { b".".into() } else { names.join(&b'/') }))
    }

    pub(crate) fn source(&mut self, id: EntryId) -> Result<Source<P::Map>> {
        let unknown = || ErrorKind::NotFound.because("no entry has that id");
        let (id, stream) = match usize::try_from(id & !STREAM).ok().and_then(|index| self.recent.streams.get(index)) {
            _ if id & STREAM == 0 => (id, None),
            found => found.map(|&(owner, index)| (owner, Some(index))).ok_or_else(unknown)?,
        };
        if id == self.info.root {
            let node = self.parser.node(self.root)?;
            return Ok(Source { known: self.describe(id, Vec::new(), node)?.into(), stream });
        }
        let place = folder_key(id).ok().map_or(Some(&id), |key| self.recent.places.get(&key)).ok_or_else(unknown)?;
        let (key, position) = (place >> POSITION_BITS, place & MAX_POSITION);
        let known = match self.recent.entries.to_back(&(key << POSITION_BITS | position)) {
            Some(known) => known.clone(),
            None => {
                self.folders.name_at(&mut self.parser, key, position).and_then(|name| self.load(key, position, name))?
            }
        };
        Ok(Source { known, stream })
    }

    /// A stream is named `NAME:STREAM` here.
    pub(crate) fn entry(&mut self, id: EntryId) -> Result<Entry> {
        let source = self.source(id)?;
        let owner = source.known.entry.clone();
        let Some((name, stream)) = source.stream.and_then(|index| source.known.streams.get(index)) else {
            return Ok(owner);
        };
        Ok(Entry { id, name: format!("{}:{name}", owner.name), kind: EntryKind::File, size: stream.size, ..owner })
    }

    pub(crate) fn details_of(&mut self, id: EntryId) -> Result<Details> {
        let Source { known, stream: None } = self.source(id)? else { return Ok(Details::default()) };
        let (mut details, recent) = (known.details.as_deref().cloned().unwrap_or_default(), &mut self.recent);
        for (index, (name, stream)) in known.streams.iter().enumerate() {
            check_count(recent.streams.len(), "streams")?;
            let id = *recent.stream_ids.entry((id, index)).or_insert_with_key(|&stream| {
                recent.streams.push(stream);
                STREAM | (recent.streams.len() - 1) as u64
            });
            details.streams.push(Entry {
                id,
                name: name.clone(),
                kind: EntryKind::File,
                size: stream.size,
                ..known.entry
            });
        }
        Ok(details)
    }
}
