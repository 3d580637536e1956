//! The files that a walk will read next, in its later folders too, so that the device need not wait at a folder's end.

use std::collections::HashSet;

use usbstack_storage::{Entry, EntryId, EntryKind, Error, Result};

/// A folder's entries, and why others cannot be read.
pub type Listed = (Vec<Entry>, Vec<Error>);

/// Listing stops the reads that run ahead, so many folders are listed at once: up to either of these bounds.
/// A file system's cache still holds that much when the files are read.
const MAX_FOLDERS_AHEAD: usize = 64;
const MAX_ENTRIES_AHEAD: usize = 4096;

/// Follows one depth-first walk, which may pass over any entry.
#[derive(Default)]
pub struct Lookahead {
    /// The next one is last. A listed folder's entries come straight after it.
    upcoming: Vec<Upcoming>,
    /// A hostile volume can name one folder many times.
    listed: HashSet<EntryId>,
    is_selective: bool,
}

enum Upcoming {
    File { id: EntryId, size: u64 },
    Folder { id: EntryId, listed: Option<Box<Listed>> },
}

impl Upcoming {
    fn of(entry: &Entry) -> Self {
        match entry.kind {
            EntryKind::File => Self::File { id: entry.id, size: entry.size },
            EntryKind::Directory => Self::Folder { id: entry.id, listed: None },
        }
    }
}

impl Lookahead {
    /// The entries of the folder that the walk enters. `list` gives them in the walk's order.
    pub fn enter(&mut self, folder: EntryId, list: impl FnOnce(EntryId) -> Result<Listed>) -> Result<Listed> {
        let reached = self.skip_to(|next| matches!(next, Upcoming::Folder { id, .. } if *id == folder));
        if let Some(Upcoming::Folder { listed: Some(listed), .. }) = reached {
            return Ok(*listed);
        }
        let listed = list(folder)?;
        self.listed.insert(folder);
        self.upcoming.extend(listed.0.iter().rev().map(Upcoming::of));
        Ok(listed)
    }

    /// Keeps only the `wanted` entries of the folder just entered, and lists nothing ahead from now on.
    pub fn select(&mut self, wanted: &[bool]) {
        let entries = self.upcoming.split_off(self.upcoming.len().saturating_sub(wanted.len()));
        self.upcoming.extend(entries.into_iter().zip(wanted.iter().rev()).filter_map(|(next, is)| is.then_some(next)));
        self.is_selective = true;
    }

    /// Notes that the walk has come to this file.
    pub fn reach(&mut self, file: EntryId) {
        self.skip_to(|next| matches!(next, Upcoming::File { id, .. } if *id == file));
    }

    fn skip_to(&mut self, is_it: impl Fn(&Upcoming) -> bool) -> Option<Upcoming> {
        self.upcoming.truncate(self.upcoming.iter().rposition(is_it)? + 1);
        self.upcoming.pop()
    }

    /// Lists the coming folders, if one of them is among the next `window` entries.
    pub fn list_ahead(&mut self, window: usize, list: impl Fn(EntryId) -> Result<Listed>) -> Result<()> {
        let (mut horizon, mut folders, mut distance) = (if self.is_selective { 0 } else { window }, 0, 0);
        while distance < horizon.min(self.upcoming.len()) && folders < MAX_FOLDERS_AHEAD {
            distance += 1;
            let index = self.upcoming.len() - distance;
            if let Upcoming::Folder { id, listed: slot @ None } = &mut self.upcoming[index]
                && self.listed.insert(*id)
            {
                let entries = Vec::from_iter(slot.insert(list(*id)?.into()).0.iter().rev().map(Upcoming::of));
                self.upcoming.splice(index..index, entries);
                (horizon, folders) = (MAX_ENTRIES_AHEAD, folders + 1);
            }
        }
        Ok(())
    }

    /// The id and size of each file among the next `window` entries.
    pub fn files(&self, window: usize) -> impl Iterator<Item = (EntryId, u64)> {
        self.upcoming.iter().rev().take(window).filter_map(|next| match *next {
            Upcoming::File { id, size } => Some((id, size)),
            Upcoming::Folder { .. } => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use usbstack_storage::{Attributes, Times};

    use super::*;

    /// Ids below 10 are folders.
    fn listing(ids: &[EntryId]) -> Result<Listed> {
        let entry = |&id: &EntryId| {
            let kind = if id < 10 { EntryKind::Directory } else { EntryKind::File };
            Entry { id, name: id.to_string(), kind, size: 1, attributes: Attributes::empty(), times: Times::default() }
        };
        Ok((ids.iter().map(entry).collect(), Vec::new()))
    }

    #[test]
    fn later_folders_are_listed_once_in_the_order_of_the_walk_even_if_they_loop() {
        let asked = RefCell::new(Vec::new());
        let list = |folder| {
            asked.borrow_mut().push(folder);
            listing([&[10, 1, 11, 3][..], &[2, 12], &[13, 0, 1], &[14]][folder as usize])
        };
        let files = |ahead: &Lookahead| Vec::from_iter(ahead.files(100).map(|(id, _)| id));
        let mut ahead = Lookahead::default();
        ahead.enter(0, list).unwrap();
        ahead.reach(10);
        ahead.list_ahead(1, list).unwrap();
        assert_eq!(files(&ahead), [13, 12, 11, 14]);
        // The walk passes over folder 1.
        ahead.reach(11);
        assert_eq!(ahead.enter(3, list).unwrap().0[0].id, 14);
        assert_eq!((files(&ahead), asked.into_inner()), (vec![14], vec![0, 1, 2, 3]));
    }
}
