//! Progress as lines of numbers, which the `usbstack` command draws as a bar.

use std::io::Write;

use usbstack_app::Output;
use usbstack_storage::{Entry, EntryKind, ErrorKind, Result};

use super::side::Source;
use crate::walk::{Visited, check_depth};

/// Lines are this many bytes apart at least.
const STEP: u64 = 256 << 10;

pub struct Progress {
    out: Option<Output>,
    done: u64,
    printed: u64,
    total: u64,
}

impl Progress {
    pub fn hidden() -> Self {
        Self { out: None, done: 0, printed: 0, total: 0 }
    }

    pub fn towards(total: u64) -> Self {
        Self { out: Some(Output::stdout()), done: 0, printed: 0, total }
    }

    pub fn advance(&mut self, bytes: usize) {
        self.done += bytes as u64;
        if let Some(out) = self.out.as_mut().filter(|_| self.done - self.printed >= STEP || self.done == self.total) {
            self.printed = self.done;
            // The copy matters more than its bar.
            _ = out.write_all(format!("{} {}\n", self.done, self.total).as_bytes());
        }
    }
}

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
