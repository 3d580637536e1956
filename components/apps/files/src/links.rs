//! Links, special files and streams, which only `names` tells from plain files.

use std::collections::HashMap;

use usbstack_storage::names::{Details, Features};
use usbstack_storage::{Entry, EntryId, EntryKind, Error, ErrorKind, FileSystem, Result};

use crate::path::StickPath;
use crate::stick::Stick;

/// In one path, as in Linux.
const MAX_LINKS: usize = 40;
const IDS_PER_CALL: usize = 4096;

/// Only for the entries that have any.
pub type DetailsById = HashMap<EntryId, Details>;

/// Whether an entry of the kind `file` is one.
pub fn is_plain(details: &Details) -> bool {
    details.link_target.is_none() && details.special.is_none()
}

/// Such as "a link to ../notes", if it is no plain file.
pub fn what_it_is(details: &Details) -> Option<String> {
    let link = details.link_target.as_ref().map(|target| format!("a link to {:.300}", String::from_utf8_lossy(target)));
    link.or_else(|| details.special.clone())
}

fn leads_out(link: &str) -> Error {
    ErrorKind::NotFound.because(format!("{link}, outside the volume"))
}

impl<F: FileSystem> Stick<'_, F> {
    pub fn details(&self, entries: &[Entry]) -> Result<DetailsById> {
        let mut found = DetailsById::new();
        for entries in entries.chunks(IDS_PER_CALL).filter(|_| !self.features.is_empty()) {
            let ids = Vec::from_iter(entries.iter().map(|entry| entry.id));
            let details = self.volume().details(&ids)?;
            found.extend(ids.into_iter().zip(details).filter(|(_, details)| *details != Details::default()));
        }
        Ok(found)
    }

    pub fn details_of(&self, entry: &Entry) -> Result<Details> {
        Ok(self.details(std::slice::from_ref(entry))?.remove(&entry.id).unwrap_or_default())
    }

    /// A backslash separates names, unless the volume has this very path with it inside one.
    pub fn path(&self, argument: &str) -> StickPath {
        let may_be_literal = self.features.contains(Features::BACKSLASH) && argument.contains('\\');
        let literal = may_be_literal.then(|| StickPath::with_separators(argument, &['/']));
        literal.filter(|path| self.follow(path, false).is_ok()).unwrap_or_else(|| StickPath::parse(argument))
    }

    /// As [`resolve`](Self::resolve), through links that stay on the volume. With `last`, a link at the end too.
    pub fn follow(&self, path: &StickPath, last: bool) -> Result<Entry> {
        let direct = self.resolve(path);
        let meets_link = match &direct {
            _ if !self.features.contains(Features::LINKS) => false,
            Ok(entry) => last && self.details_of(entry)?.link_target.is_some(),
            Err(error) => error.kind == ErrorKind::NotADirectory,
        };
        if !meets_link {
            return direct;
        }
        let mut rest = Vec::from_iter(path.names().iter().rev().map(|name| name.as_bytes().to_vec()));
        let (mut way, mut links) = (vec![self.root()], Vec::<String>::new());
        while let Some(name) = rest.pop() {
            let (at, link) = (way.last().expect("it has the root"), links.first().map_or("", String::as_str));
            match &name[..] {
                _ if at.kind != EntryKind::Directory => {
                    return Err(ErrorKind::NotADirectory.because(format!("{} is not a folder", at.name)));
                }
                b"" | b"." => {}
                b".." if way.len() == 1 => return Err(leads_out(link)),
                b".." => drop(way.pop()),
                _ => {
                    let entry = self.volume().lookup_bytes(at.id, &name).map_err(|error| error.context(link))?;
                    let details = self.details_of(&entry)?;
                    let Some(target) = details.link_target.as_ref().filter(|_| last || !rest.is_empty()) else {
                        way.push(entry);
                        continue;
                    };
                    let link =
                        links.push_mut(format!("{} is {}", entry.name, what_it_is(&details).unwrap_or_default()));
                    if target.starts_with(b"/") {
                        return Err(leads_out(link));
                    }
                    if links.len() > MAX_LINKS {
                        return Err(ErrorKind::Limit.because(format!("it leads through more than {MAX_LINKS} links")));
                    }
                    rest.extend(target.rsplit(|byte| *byte == b'/').map(Vec::from));
                }
            }
        }
        Ok(way.pop().expect("it has the root"))
    }

    /// What a path leads to, unless that has no bytes of its own and is no folder.
    pub fn content(&self, path: &StickPath) -> Result<Entry> {
        let entry = self.follow(path, true)?;
        match self.details_of(&entry)?.special {
            Some(what) => Err(ErrorKind::Unsupported.because(format!("it is {what}, which has no content to read"))),
            None => Ok(entry),
        }
    }
}
