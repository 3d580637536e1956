//! Lists a volume, as far as a rule wants.

use std::collections::{HashSet, VecDeque};

use usbstack_storage::{Entry, EntryId, EntryKind, ErrorKind};

use super::OpenVolume;
use crate::{Outcome, require};

/// A folder that has given this many pages in a row with nothing on them does not end.
const MAX_EMPTY_PAGES: u32 = 100_000;

pub struct Found {
    pub folder: EntryId,
    pub path: String,
    pub entry: Entry,
}

#[derive(Default)]
pub struct Walk {
    pub found: Vec<Found>,
    /// Each page's folder, cursor and ids.
    pub pages: Vec<(EntryId, u64, Vec<EntryId>)>,
    pub skipped: usize,
    /// Why the first entry was left out, among those that the driver is meant to read.
    pub fault: Option<String>,
    /// The first folder whose id had been met before.
    pub repeated: Option<String>,
}

impl OpenVolume {
    /// Breadth first, until it has about `most` entries.
    pub(super) fn walk(&self, most: usize) -> Outcome<Walk> {
        let (mut walk, mut entered) = (Walk::default(), HashSet::from([self.info.root]));
        let (mut waiting, mut empty_pages) = (VecDeque::from([(self.info.root, String::new(), 0)]), 0);
        while walk.found.len() + walk.skipped < most
            && let Some((folder, above, cursor)) = waiting.pop_front()
        {
            let page =
                self.volume.list_folder(folder, cursor).map_err(|error| error.context(format!("listing {above}/")))?;
            empty_pages = if page.entries.is_empty() && page.next.is_some() { empty_pages + 1 } else { 0 };
            require!(empty_pages < MAX_EMPTY_PAGES, "{above}/ gave {empty_pages} empty pages, and no end");
            if let Some(next) = page.next {
                require!(next > cursor, "in {above}/, the cursor {next} follows {cursor}");
                waiting.push_front((folder, above.clone(), next));
            }
            walk.skipped += page.skipped.len();
            let fault = page.skipped.iter().find(|error| error.kind != ErrorKind::Unsupported);
            walk.fault = walk.fault.or(fault.map(|error| format!("{above}/ is not listed whole: {error}")));
            walk.pages.push((folder, cursor, page.entries.iter().map(|entry| entry.id).collect()));
            for entry in page.entries {
                let path = format!("{above}/{}", entry.name);
                match entry.kind {
                    EntryKind::Directory if entered.insert(entry.id) => waiting.push_back((entry.id, path.clone(), 0)),
                    EntryKind::Directory => _ = walk.repeated.get_or_insert(path.clone()),
                    EntryKind::File => {}
                }
                walk.found.push(Found { folder, path, entry });
            }
        }
        Ok(walk)
    }
}
