//! Which failures end a command, and which cost only one file.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::io;

use usbstack_app::{FAILURE, SUCCESS, Status, error_line, fail, kind_name, variable};
use usbstack_storage::{Error, ErrorKind, Result};

use crate::frames::Frames;
use crate::host::{self, Frame};

#[derive(Default)]
pub struct Report {
    problems: Cell<u64>,
    /// An error is on its way up, and already names its path.
    ending: Cell<bool>,
    /// That path.
    ended_at: RefCell<Option<String>>,
    /// Whoever read our output has had enough, which is no failure.
    reader_left: Cell<bool>,
}

/// Why a stick does not give back what it took.
pub const LOSES_WRITES: &str = "the stick loses writes, or is smaller than it claims";

/// Whether the next file would fail in the same way.
pub fn ends_the_command(error: &Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind, Interrupted | Disconnected | NoMedium | NotReady | Timeout | ReadOnly | NoSpace)
}

/// Such as "1 file" or "2 files".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn about(path: &str, error: Error) -> Error {
    error.context(if path.is_empty() { "\"\"" } else { path })
}

impl Report {
    pub fn problem(&self, error: Error) {
        self.tell(None, &error);
    }

    pub fn problem_at(&self, path: impl Display, error: Error) {
        let path = path.to_string();
        self.tell(Some(&path), &about(&path, error));
    }

    fn tell(&self, path: Option<&str>, error: &Error) {
        self.problems.update(|problems| problems + 1);
        let kind = kind_name(error.kind);
        fail(&kind, path, error);
        if let Some(mut manifest) = variable(host::MANIFEST).and_then(|_| Frames::new()) {
            // The host knows if it cannot write the manifest.
            _ = manifest.send(Frame::Record, error_line(&kind, path, error).as_bytes());
        }
    }

    pub fn problems(&self) -> u64 {
        self.problems.get()
    }

    /// Makes an error end the command, whatever its kind.
    pub fn fatal(&self, error: Error) -> Error {
        self.ending.set(true);
        error
    }

    /// As [`fatal`](Self::fatal), for an error that was met at `path`.
    pub fn end_at(&self, path: impl Display, error: Error) -> Error {
        // These read as if they cost only one file.
        let is_unclear = matches!(error.kind, ErrorKind::Timeout | ErrorKind::NotReady | ErrorKind::NoSpace);
        let mut error = about(self.ended_at.borrow_mut().insert(path.to_string()), error);
        error.message += if is_unclear { "; nothing after it was tried" } else { "" };
        self.fatal(error)
    }

    pub fn skipped(&self, folder: &str, reasons: Vec<Error>) {
        reasons.into_iter().for_each(|reason| self.problem_at(folder, reason));
    }

    /// Reports a failure that concerns only `path`, so that the caller can go on. Passes any other up.
    pub fn rescue<T>(&self, path: impl Display, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.kind == ErrorKind::Interrupted || self.ending.get() => Err(error),
            Err(error) if ends_the_command(&error) => Err(self.end_at(path, error)),
            Err(error) => {
                self.problem_at(path, error);
                Ok(None)
            }
        }
    }

    /// A failure to write to stdout ends the command.
    pub fn printed(&self, result: io::Result<()>) -> Result<()> {
        result.map_err(|error| {
            self.reader_left.set(error.kind() == io::ErrorKind::BrokenPipe);
            self.fatal(ErrorKind::Other.because(format!("cannot write to stdout: {error}")))
        })
    }

    /// Reports the error that ended the work, if one did.
    pub fn ended(&self, result: Result<()>) {
        if let Err(error) = result
            && !self.reader_left.get()
        {
            self.tell(self.ended_at.borrow().as_deref(), &error);
        }
    }

    pub fn status(&self) -> Status {
        if self.problems() > 0 { FAILURE } else { SUCCESS }
    }
}
