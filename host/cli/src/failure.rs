//! How an error ends a command: its line on stderr, the same as JSON under `--json`, and the exit code.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use usbstack_app::{error_line, kind_name};

use crate::invocation::Usage;
use crate::trap::{Interrupted, Trapped};
use crate::{FAILURE, INTERRUPTED, SUCCESS, Status, TRAPPED, USAGE, advice, complain};

static IS_JSON_WANTED: AtomicBool = AtomicBool::new(false);

pub fn want_json() {
    IS_JSON_WANTED.store(true, Ordering::Relaxed);
}

pub fn is_json_wanted() -> bool {
    IS_JSON_WANTED.load(Ordering::Relaxed)
}

/// As [`complain`], for an error. `docs/scripts.md` lists the kinds.
pub fn fail(kind: &str, message: impl Display) {
    complain(&message);
    tell_programs(kind, message);
}

/// Only the JSON, for an error that people need no words for, or have had them.
pub fn tell_programs(kind: &str, message: impl Display) {
    if is_json_wanted() {
        _ = writeln!(io::stderr(), "{}", error_line(kind, None, message));
    }
}

pub fn interrupted() -> Status {
    tell_programs("interrupted", "interrupted");
    INTERRUPTED
}

pub fn kind_of(error: &anyhow::Error) -> String {
    if let Some(error) = error.downcast_ref::<usbstack_storage::Error>() {
        return kind_name(error.kind);
    }
    let name = match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        _ if error.is::<Usage>() => "usage",
        _ if error.is::<Interrupted>() => "interrupted",
        _ if error.is::<Trapped>() => "trap",
        _ if error.is::<usbstack_compose::Error>() => "stack",
        _ if error.chain().any(|cause| cause.is::<usbstack_runtime::Exceeded>()) => "limit",
        Some(io::ErrorKind::NotFound) => "not-found",
        Some(io::ErrorKind::PermissionDenied) => "access",
        Some(io::ErrorKind::ResourceBusy) => "busy",
        Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => "no-space",
        Some(_) => "io",
        None => "other",
    };
    name.into()
}

pub fn status_of(error: &anyhow::Error) -> Status {
    match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::BrokenPipe) => SUCCESS,
        _ if error.is::<Interrupted>() => INTERRUPTED,
        _ if error.is::<Usage>() => USAGE,
        _ if error.is::<Trapped>() => TRAPPED,
        _ => FAILURE,
    }
}

/// Says what happened, and gives the exit code for that.
pub fn report(error: &anyhow::Error) -> Status {
    match status_of(error) {
        SUCCESS => SUCCESS,
        INTERRUPTED => interrupted(),
        status => {
            fail(&kind_of(error), advice::on_failure(error));
            status
        }
    }
}
