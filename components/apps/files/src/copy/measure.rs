//! How much a copy will move, for its progress.

use usbstack_storage::{Entry, EntryKind, ErrorKind, Result};

use super::destination::base_of;
use super::side::Source;
use crate::filters::{Filters, Verdict};
use crate::path::join;
use crate::walk::{Visited, check_depth};

struct Measure<'a, S> {
    source: &'a S,
    filters: &'a Filters,
    base: usize,
    visited: Visited,
}

/// The bytes that copying an argument will move. What cannot be read counts as none: the copy reports it.
pub fn measure(source: &impl Source, argument: &str, recursive: bool, filters: &Filters) -> Result<u64> {
    let mut measure = Measure { source, filters, base: base_of(argument), visited: Visited::default() };
    or_nothing(source.find(argument).and_then(|(parent, entry)| {
        if recursive { measure.size(&parent, &entry, argument, filters.at_top(), 0) } else { Ok(entry.size) }
    }))
}

impl<S: Source> Measure<'_, S> {
    fn size(&mut self, parent: &S::Folder, entry: &Entry, path: &str, above: Verdict, depth: usize) -> Result<u64> {
        let verdict = self.filters.judge(path, self.base, entry.kind, above);
        if verdict == Verdict::Leave || entry.kind == EntryKind::File {
            return Ok(if verdict == Verdict::Leave { 0 } else { entry.size });
        }
        check_depth(depth)?;
        let folder = self.source.enter(parent, entry, &mut self.visited)?;
        self.source.entries(&folder)?.0.iter().try_fold(0_u64, |total, child| {
            let size = self.size(&folder, child, &join(path, &child.name), verdict, depth + 1);
            Ok(total.saturating_add(or_nothing(size)?))
        })
    }
}

fn or_nothing(size: Result<u64>) -> Result<u64> {
    size.or_else(|error| if error.kind == ErrorKind::Interrupted { Err(error) } else { Ok(0) })
}
