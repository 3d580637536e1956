//! Reading a folder, a page at a time.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use fuser::{Errno, FileAttr, INodeNo};
use usbstack_storage::{Entry, EntryId, ErrorKind, FileSystem, MAX_FOLDER_ENTRIES};

use super::Tree;
use crate::Answer;
use crate::check::left_out;
use crate::nodes::{Ino, Place};

/// The sectors of exFAT's largest folder.
const MAX_PAGES: usize = 1 << 19;
const DOTS: [&str; 2] = [".", ".."];

/// An open folder. The kernel may ask again for part of the last answer, so entries stay until it is past them.
pub struct Listing {
    folder: Ino,
    /// `None` keeps the place of an entry that has gone since its page was read.
    entries: VecDeque<Option<Entry>>,
    /// The position of the first of `entries`.
    first: u64,
    cursor: Option<u64>,
    names: HashSet<u64>,
    pages: usize,
    /// Entries so far, shown or not.
    count: usize,
}

impl Listing {
    fn new(folder: Ino) -> Self {
        let first = DOTS.len() as u64;
        Self { folder, entries: VecDeque::new(), first, cursor: Some(0), names: HashSet::new(), pages: 0, count: 0 }
    }
}

impl<F: FileSystem> Tree<F> {
    pub fn open_folder(&mut self, folder: Ino) -> Answer<u64> {
        self.link.check_present()?;
        let handle = self.next_serial();
        self.listings.insert(handle, Listing::new(folder));
        Ok(handle)
    }

    pub fn release_folder(&mut self, handle: u64) {
        self.listings.remove(&handle);
    }

    /// Gives `add` each entry from `position` on, with the position after it, until that says it had no room.
    /// With `remember`, each entry that it takes counts as a lookup.
    pub fn list(
        &mut self,
        handle: u64,
        position: u64,
        remember: bool,
        mut add: impl FnMut(&OsStr, &FileAttr, u64) -> bool,
    ) -> Answer<()> {
        let mut listing = self.listings.remove(&handle).ok_or(Errno::EBADF)?;
        if position < listing.first {
            listing = Listing::new(listing.folder);
        }
        let mut added = false;
        let listed = self.list_from(&mut listing, position, remember, |name, attributes, next| {
            let full = add(name, attributes, next);
            added |= !full;
            full
        });
        self.listings.insert(handle, listing);
        // The entries before a failure are given first. The next call meets it again.
        if added { Ok(()) } else { listed }
    }

    fn list_from(
        &mut self,
        listing: &mut Listing,
        start: u64,
        remember: bool,
        mut add: impl FnMut(&OsStr, &FileAttr, u64) -> bool,
    ) -> Answer<()> {
        let (folder, parent) = (self.attributes(listing.folder)?, self.nodes.get(listing.folder)?.parent);
        for ((name, ino), next) in DOTS.into_iter().zip([listing.folder, parent]).zip(1..) {
            if next > start && add(name.as_ref(), &FileAttr { ino: INodeNo(ino), ..folder }, next) {
                return Ok(());
            }
        }
        let mut position = start.max(listing.first);
        loop {
            while listing.first < start && listing.entries.pop_front().is_some() {
                listing.first += 1;
            }
            let Some(slot) = usize::try_from(position - listing.first).ok().and_then(|at| listing.entries.get(at))
            else {
                match listing.cursor {
                    Some(cursor) => self.read_page(listing, cursor)?,
                    None => return Ok(()),
                }
                continue;
            };
            position += 1;
            let Some(Ok(ino)) = slot.clone().map(|entry| self.admit(listing.folder, entry)) else { continue };
            let node = self.nodes.get(ino)?;
            if node.place != Place::Listed {
                continue;
            }
            let full = add(OsStr::from_bytes(&self.stored_name(&node.entry.name)), &self.attributes(ino)?, position);
            if remember && !full {
                self.nodes.remember(ino);
            }
            self.forget(ino, 0);
            if full {
                return Ok(());
            }
        }
    }

    fn read_page(&mut self, listing: &mut Listing, cursor: u64) -> Answer<()> {
        let id = self.nodes.id(listing.folder)?;
        let within_bounds = listing.pages <= MAX_PAGES && listing.count <= MAX_FOLDER_ENTRIES;
        let page = self.link.call(|volume| match volume.list_folder(id, cursor)? {
            page if page.next.is_none_or(|next| next > cursor) && within_bounds => Ok(page),
            _ => Err(ErrorKind::Damaged.because("a folder's listing does not end")),
        })?;
        let entries = self.shown(listing.folder, page.entries)?;
        listing.pages += 1;
        listing.count += entries.len() + page.skipped.len();
        listing.cursor = page.next;
        page.skipped.iter().for_each(|reason| self.link.tell(&reason.message));
        for entry in entries {
            match entry.and_then(|entry| self.geometry.check(entry)) {
                Ok(entry) if listing.names.insert(self.nodes.name_key(listing.folder, &entry.name)) => {
                    listing.entries.push_back(Some(entry));
                }
                Ok(entry) => self.link.tell(&left_out(&entry, "another entry has the same name").message),
                Err(error) => self.link.tell(&error.message),
            }
        }
        Ok(())
    }

    /// Keeps pages that have been read true, when an entry goes or the node that knew better is dropped.
    pub(super) fn amend_listings(&mut self, folder: Ino, id: EntryId, now: Option<&Entry>) {
        if !self.writable {
            return;
        }
        let listings = self.listings.values_mut().filter(|listing| listing.folder == folder);
        let slots = listings.flat_map(|listing| &mut listing.entries);
        slots.filter(|slot| slot.as_ref().is_some_and(|entry| entry.id == id)).for_each(|slot| *slot = now.cloned());
    }
}
