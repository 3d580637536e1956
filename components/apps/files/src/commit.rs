//! Which copied files are surely on the medium, and when it is time to flush the others.

use std::time::Duration;

use usbstack_app::complain;

use crate::report::count;
use crate::time::Stopwatch;

/// A finished file waits for a flush this long at most,
const MAX_AGE: Duration = Duration::from_secs(3);
/// or until this much has been written,
const MAX_BYTES: u64 = 128 << 20;
/// or until this many wait.
const MAX_FILES: usize = 1 << 16;

/// The files that have been finished since the last flush.
struct Batch {
    paths: Vec<String>,
    age: Stopwatch,
}

#[derive(Default)]
pub struct Commits {
    waiting: Option<Batch>,
    /// Written since the last flush.
    bytes: u64,
    /// How many files a flush has made safe, and the last of them.
    safe: Option<(u64, String)>,
    /// The files whose flush failed. A disk tells of a lost write only once, so no later flush makes them safe.
    in_doubt: Vec<String>,
}

impl Commits {
    pub fn wrote(&mut self, bytes: usize) {
        self.bytes += bytes as u64;
    }

    pub fn finished(&mut self, path: &str) {
        self.waiting
            .get_or_insert_with(|| Batch { paths: Vec::new(), age: Stopwatch::start() })
            .paths
            .push(path.into());
    }

    /// Whether to flush before writing `coming` more bytes.
    pub fn is_due(&self, coming: u64) -> bool {
        self.waiting.as_ref().is_some_and(|Batch { paths, age }| {
            self.bytes.saturating_add(coming) > MAX_BYTES || paths.len() >= MAX_FILES || age.elapsed() >= MAX_AGE
        })
    }

    pub fn flushed(&mut self) {
        self.bytes = 0;
        if let Some(Batch { mut paths, .. }) = self.waiting.take() {
            let files = self.safe.take().map_or(0, |(files, _)| files) + paths.len() as u64;
            self.safe = paths.pop().map(|last| (files, last));
        }
    }

    pub fn flush_failed(&mut self) {
        self.in_doubt.extend(self.waiting.take().into_iter().flat_map(|batch| batch.paths));
    }

    pub fn has_safe_files(&self) -> bool {
        self.safe.is_some()
    }

    pub fn has_doubts(&self) -> bool {
        !self.in_doubt.is_empty()
    }

    pub fn in_doubt(&self) -> &[String] {
        &self.in_doubt
    }

    /// After a flush has failed, tells which files survived.
    pub fn tell_outcome(&self) {
        for path in &self.in_doubt {
            complain(format_args!("{path}: its copy may not have reached the stick"));
        }
        match &self.safe {
            Some((files, last)) => complain(format_args!(
                "safe on the stick: {}, which is each up to {last} that is not named above",
                count(*files, "file")
            )),
            None if self.has_doubts() => complain("no file of this copy is known to be safe on the stick"),
            None => {}
        }
    }
}
