//! How much a copy will move, for its progress.

use usbstack_storage::{Entry, EntryKind, ErrorKind, Result};

use super::side::Source;
use crate::walk::{Visited, check_depth};

/// The bytes that copying an argument will move. What cannot be read counts as none: the copy reports it.
pub fn measure(source: &impl Source, argument: &str, recursive: bool) -> Result<u64> {
    or_nothing(source.find(argument).and_then(|(parent, entry)| {
        if recursive { size(source, &parent, &entry, 0, &mut Visited::default()) } else { Ok(entry.size) }
    }))
}

fn size<S: Source>(source: &S, parent: &S::Folder, entry: &Entry, depth: usize, visited: &mut Visited) -> Result<u64> {
    if entry.kind == EntryKind::File {
        return Ok(entry.size);
    }
    check_depth(depth)?;
    let folder = source.enter(parent, entry, visited)?;
    source.entries(&folder)?.0.iter().try_fold(0_u64, |total, child| {
        Ok(total.saturating_add(or_nothing(size(source, &folder, child, depth + 1, visited))?))
    })
}

fn or_nothing(size: Result<u64>) -> Result<u64> {
    size.or_else(|error| if error.kind == ErrorKind::Interrupted { Err(error) } else { Ok(0) })
}
