//! Calls on the volume, and what their failures mean to programs and to the user.

use std::collections::HashSet;
use std::time::Instant;

use fuser::Errno;
use usbstack_storage::{Error, ErrorKind, Result};

use crate::Answer;

/// Different problems that one mount reports.
const MAX_PROBLEMS: usize = 1000;
/// In characters.
const MAX_MESSAGE: usize = 1000;

pub type Report = Box<dyn Fn(&str) + Send>;

pub struct Link<F> {
    volume: F,
    /// When the volume went for good.
    gone: Option<Instant>,
    report: Report,
    reported: HashSet<String>,
}

impl<F> Link<F> {
    pub fn new(volume: F, report: Report) -> Self {
        Self { volume, gone: None, report, reported: HashSet::new() }
    }

    pub fn into_volume(self) -> F {
        self.volume
    }

    pub fn gone(&self) -> Option<Instant> {
        self.gone
    }

    pub fn check_present(&self) -> Answer<()> {
        if self.gone.is_some() { Err(Errno::EIO) } else { Ok(()) }
    }

    pub fn call<T>(&mut self, call: impl FnOnce(&mut F) -> Result<T>) -> Answer<T> {
        self.check_present()?;
        call(&mut self.volume).map_err(|error| {
            if matches!(error.kind, ErrorKind::Disconnected | ErrorKind::NoMedium) {
                self.gone = Some(Instant::now());
                (self.report)(&format!("{:.MAX_MESSAGE$}", error.message));
                return Errno::EIO;
            }
            self.refuse(&error)
        })
    }

    /// The error's number. The user is told too, unless the number says it all.
    pub fn refuse(&mut self, error: &Error) -> Errno {
        let (errno, says_it_all) = match error.kind {
            ErrorKind::NotFound => (Errno::ENOENT, true),
            ErrorKind::Exists => (Errno::EEXIST, true),
            ErrorKind::NotADirectory => (Errno::ENOTDIR, true),
            ErrorKind::IsADirectory => (Errno::EISDIR, true),
            ErrorKind::NotEmpty => (Errno::ENOTEMPTY, true),
            ErrorKind::NoSpace => (Errno::ENOSPC, true),
            ErrorKind::TooLarge => (Errno::EFBIG, false),
            ErrorKind::InvalidName | ErrorKind::InvalidArgument => (Errno::EINVAL, false),
            ErrorKind::ReadOnly => (Errno::EROFS, false),
            ErrorKind::Unsupported => (Errno::EOPNOTSUPP, false),
            _ => (Errno::EIO, false),
        };
        if !says_it_all {
            self.tell(&error.message);
        }
        errno
    }

    /// For what the user must hear, however much has been told before.
    pub fn tell_always(&self, message: &str) {
        (self.report)(message);
    }

    /// Programs and the kernel try again, so each problem is told once.
    pub fn tell(&mut self, message: &str) {
        let message = format!("{message:.MAX_MESSAGE$}");
        if self.reported.len() == MAX_PROBLEMS || self.reported.contains(&message) {
            return;
        }
        (self.report)(&message);
        self.reported.insert(message);
        if self.reported.len() == MAX_PROBLEMS {
            (self.report)("further problems are not shown");
        }
    }
}
