//! The inode table. An entry's id changes when it is renamed and may be given out again; its inode number does not.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use fuser::Errno;
use usbstack_storage::{Entry, EntryId, ErrorKind, Result};

use crate::Answer;
use crate::check::left_out;

pub type Ino = u64;

pub const ROOT: Ino = 1;
/// The kernel holds more for each than we do, and forgets them when it wants the memory.
const MAX_NODES: usize = 1 << 22;
/// As deep as a path of 4096 bytes can reach.
const MAX_DEPTH: u16 = 2048;
const FIRST_SPARE: Ino = 1 << 62;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Listed,
    /// Unlinked while open. It waits on the volume, under another name, for its last close.
    Hidden,
    Removed,
}

pub struct Node {
    /// Nothing else changes the volume, so this is up to date, and may be ahead of it.
    pub entry: Entry,
    pub parent: Ino,
    pub place: Place,
    pub opens: u32,
    /// A program has written to it since it was opened.
    pub written: bool,
    /// The last lookup spelled its name in another way.
    pub found_by_alias: bool,
    /// Why a write that had been accepted was lost. It stays until the last close.
    pub failure: Option<Errno>,
    /// The flush that is to take its changes, if it has been noted for one.
    pub unflushed_in: Option<u64>,
    /// The process that deleted it under another spelling, only to make a file of that name.
    pub kept_from: Option<u32>,
    /// 0 for the root.
    pub depth: u16,
    lookups: u64,
}

impl Node {
    fn new(entry: Entry, parent: Ino, depth: u16) -> Box<Self> {
        Box::new(Self {
            entry,
            parent,
            place: Place::Listed,
            opens: 0,
            written: false,
            found_by_alias: false,
            failure: None,
            unflushed_in: None,
            kept_from: None,
            depth,
            lookups: 0,
        })
    }
}

pub struct Nodes {
    nodes: HashMap<Ino, Box<Node>>,
    by_id: HashMap<EntryId, Ino>,
    /// By [`name_key`](Self::name_key).
    by_name: HashMap<u64, Ino>,
    hasher: RandomState,
    spare: Ino,
}

impl Nodes {
    pub fn new(root: Entry) -> Self {
        Self {
            by_id: HashMap::from([(root.id, ROOT)]),
            nodes: HashMap::from([(ROOT, Node::new(root, ROOT, 0))]),
            by_name: HashMap::new(),
            hasher: RandomState::new(),
            spare: FIRST_SPARE,
        }
    }

    /// Stands for a name in a folder. The hash has a secret key, so a volume cannot make two collide.
    pub fn name_key(&self, parent: Ino, name: &str) -> u64 {
        self.hasher.hash_one((parent, name))
    }

    pub fn get(&self, ino: Ino) -> Answer<&Node> {
        self.nodes.get(&ino).map(Box::as_ref).ok_or(Errno::ESTALE)
    }

    pub fn get_mut(&mut self, ino: Ino) -> Answer<&mut Node> {
        self.nodes.get_mut(&ino).map(Box::as_mut).ok_or(Errno::ESTALE)
    }

    /// What the volume calls it now.
    pub fn id(&self, ino: Ino) -> Answer<EntryId> {
        let node = self.get(ino)?;
        if node.place == Place::Removed { Err(Errno::ENOENT) } else { Ok(node.entry.id) }
    }

    /// From the root, for messages.
    pub fn path(&self, ino: Ino) -> String {
        let node = |ino| self.get(ino).ok().filter(|_| ino != ROOT);
        let way_up = std::iter::successors(node(ino), |child| node(child.parent)).take(MAX_DEPTH.into());
        let mut names: Vec<_> = way_up.map(|node| node.entry.name.as_str()).collect();
        names.reverse();
        names.join("/")
    }

    pub fn named(&self, parent: Ino, name: &str) -> Option<Ino> {
        self.by_name.get(&self.name_key(parent, name)).copied()
    }

    pub fn hidden(&self) -> Vec<Ino> {
        self.nodes.iter().filter(|(_, node)| node.place == Place::Hidden).map(|(ino, _)| *ino).collect()
    }

    /// The node for an entry of `parent`. A new one lasts until [`forget`](Self::forget).
    pub fn admit(&mut self, parent: Ino, entry: Entry) -> Result<Ino> {
        let key = self.name_key(parent, &entry.name);
        match (self.by_id.get(&entry.id), self.by_name.get(&key)) {
            (Some(by_id), Some(by_name)) if by_id == by_name => return Ok(*by_id),
            (Some(_), _) => return Err(left_out(&entry, "it is also somewhere else, or inside itself")),
            (None, Some(_)) => return Err(left_out(&entry, "another entry has the same name")),
            (None, None) => {}
        }
        let depth = self.get(parent).map_or(MAX_DEPTH, |parent| parent.depth) + 1;
        if depth > MAX_DEPTH {
            return Err(left_out(&entry, "it lies too deep"));
        }
        if self.nodes.len() >= MAX_NODES {
            return Err(ErrorKind::Limit.because(format!("more than {MAX_NODES} files are in use")));
        }
        // Taken from the id where it can be, so that a file that is forgotten comes back with the same number.
        let mut ino = entry.id.saturating_add(ROOT + 1);
        if ino >= FIRST_SPARE || self.nodes.contains_key(&ino) {
            ino = self.spare;
            self.spare += 1;
        }
        self.by_id.insert(entry.id, ino);
        self.by_name.insert(key, ino);
        self.nodes.insert(ino, Node::new(entry, parent, depth));
        Ok(ino)
    }

    /// The kernel has been told of it once more.
    pub fn remember(&mut self, ino: Ino) {
        if let Ok(node) = self.get_mut(ino) {
            node.lookups += 1;
        }
    }

    /// Whether nothing refers to it any more, so that it is time to [`evict`](Self::evict) it.
    pub fn forget(&mut self, ino: Ino, lookups: u64) -> bool {
        self.get_mut(ino).is_ok_and(|node| {
            node.lookups = node.lookups.saturating_sub(lookups);
            node.lookups == 0 && node.opens == 0 && ino != ROOT
        })
    }

    pub fn evict(&mut self, ino: Ino) -> Option<Box<Node>> {
        self.unindex(ino);
        self.nodes.remove(&ino)
    }

    /// The volume no longer has it. Its id and its name are free for others.
    pub fn removed(&mut self, ino: Ino) {
        self.unindex(ino);
        if let Ok(node) = self.get_mut(ino) {
            node.place = Place::Removed;
        }
    }

    /// The volume has renamed it to `entry`.
    pub fn moved(&mut self, ino: Ino, parent: Ino, entry: Entry, place: Place) -> Result<()> {
        self.removed(ino);
        if self.by_id.contains_key(&entry.id) {
            return Err(left_out(&entry, "it was given the id of another entry"));
        }
        let key = self.name_key(parent, &entry.name);
        if let Some(node) = self.nodes.get_mut(&ino) {
            self.by_id.insert(entry.id, ino);
            self.by_name.insert(key, ino);
            (node.entry.id, node.entry.name, node.parent, node.place) = (entry.id, entry.name, parent, place);
            node.found_by_alias = false;
        }
        Ok(())
    }

    fn unindex(&mut self, ino: Ino) {
        if let Some(node) = self.nodes.get(&ino).filter(|node| node.place != Place::Removed) {
            self.by_id.remove(&node.entry.id);
            self.by_name.remove(&self.name_key(node.parent, &node.entry.name));
        }
    }

    #[cfg(test)]
    pub fn sizes(&self) -> [usize; 3] {
        [self.nodes.len(), self.by_id.len(), self.by_name.len()]
    }
}
