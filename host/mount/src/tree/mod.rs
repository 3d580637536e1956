//! A volume as a tree of inodes.

mod contents;
mod flush;
mod links;
mod listing;
mod metadata;
mod names;
mod spelling;
#[cfg(test)]
mod tests;
mod zeros;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ffi::OsStr;

use fuser::{Errno, FileAttr};
use usbstack_storage::names::Features;
use usbstack_storage::{Attributes, Entry, EntryId, EntryKind, ErrorKind, FileSystem, Times};
use usbstack_text::is_same_text;

use crate::check::{self, Geometry};
use crate::link::{Link, Report};
use crate::nodes::{Ino, Nodes, Place};
use crate::read_ahead::ReadAhead;
use crate::time::Zone;
use crate::{Answer, Options};
pub use metadata::Change;
pub use zeros::Need;

pub struct Tree<F> {
    pub link: Link<F>,
    pub geometry: Geometry,
    features: Features,
    /// The entries that are links.
    links: HashSet<EntryId>,
    told_of_streams: bool,
    writable: bool,
    zone: Zone,
    /// The user and the group that own everything.
    owner: (u32, u32),
    nodes: Nodes,
    open_files: usize,
    listings: HashMap<u64, listing::Listing>,
    /// Numbers listings and hidden files.
    serial: u64,
    read_ahead: ReadAhead,
    gathered: contents::Gathered,
    /// Nodes whose time of change the volume has not been told.
    touched: BTreeSet<Ino>,
    /// Files that were made longer, each with the offset from which its zeros have yet to be written.
    unwritten: BTreeMap<Ino, u64>,
    /// The oldest is first.
    deletions: VecDeque<spelling::Deletion>,
    flushing: flush::Flushing,
}

impl<F: FileSystem> Tree<F> {
    pub fn new(volume: F, options: &Options, report: Report) -> Self {
        let (info, zone) = (volume.info(), Zone::of(options));
        let times = Times { modified: zone.now(), ..Times::default() };
        let (name, kind, attributes) = (String::new(), EntryKind::Directory, Attributes::empty());
        Self {
            features: volume.name_features(),
            links: HashSet::new(),
            told_of_streams: false,
            link: Link::new(volume, report),
            geometry: Geometry::of(&info),
            writable: options.write,
            zone,
            owner: (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw()),
            nodes: Nodes::new(Entry { id: info.root, name, kind, size: 0, attributes, times }),
            open_files: 0,
            listings: HashMap::new(),
            serial: 0,
            read_ahead: ReadAhead::default(),
            gathered: contents::Gathered::default(),
            touched: BTreeSet::new(),
            unwritten: BTreeMap::new(),
            deletions: VecDeque::new(),
            flushing: flush::Flushing::default(),
        }
    }

    pub fn is_in_use(&self) -> bool {
        self.open_files > 0 || !self.listings.is_empty()
    }

    pub fn lookup(&mut self, parent: Ino, name: &OsStr) -> Answer<FileAttr> {
        let name = self.kept_name(name);
        let name = check::name(&name, Errno::ENOENT)?;
        let ino = self.find(parent, name)?.ok_or(Errno::ENOENT)?;
        let node = self.nodes.get_mut(ino)?;
        node.found_by_alias = !is_same_text(&node.entry.name, name);
        self.nodes.remember(ino);
        self.attributes(ino)
    }

    pub fn forget(&mut self, ino: Ino, lookups: u64) {
        if !self.nodes.forget(ino, lookups) || self.unwritten.contains_key(&ino) {
            return;
        }
        // A failure has been reported, and no program waits for this.
        _ = self.store(ino);
        if let Some(node) = self.nodes.evict(ino).filter(|node| node.place == Place::Listed) {
            self.amend_listings(node.parent, node.entry.id, Some(&node.entry));
        }
    }

    /// The bytes that are free.
    pub fn free_space(&mut self) -> Answer<u64> {
        self.write_gathered();
        Ok(self.link.call(F::free_space)?.min(self.geometry.capacity))
    }

    fn find(&mut self, parent: Ino, name: &str) -> Answer<Option<Ino>> {
        self.link.check_present()?;
        let (folder, stored) = (self.nodes.id(parent)?, self.stored_name(name));
        let ino = match self.nodes.named(parent, name) {
            Some(ino) => ino,
            None => match self.link.call(|volume| match volume.lookup_bytes(folder, &stored) {
                Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::InvalidName) => Ok(None),
                found => found.map(Some),
            })? {
                Some(entry) => match self.shown(parent, vec![entry])?.remove(0) {
                    Ok(entry) => self.admit(parent, entry)?,
                    Err(reason) => {
                        self.link.tell(&reason.message);
                        return Ok(None);
                    }
                },
                None => return Ok(None),
            },
        };
        Ok((self.nodes.get(ino)?.place == Place::Listed).then_some(ino))
    }

    fn admit(&mut self, parent: Ino, entry: Entry) -> Answer<Ino> {
        let admitted = self.geometry.check(entry).and_then(|entry| self.nodes.admit(parent, entry));
        admitted.map_err(|error| self.link.refuse(&error))
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}
