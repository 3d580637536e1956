//! The granted folders, as a side of a copy.

mod behind;
mod sink;
mod source;
mod write;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::iter::successors;

use usbstack_app::variable;
use usbstack_app::wasip2::filesystem::preopens;
use usbstack_app::wasip2::filesystem::types::{Descriptor, DescriptorFlags, ErrorCode, OpenFlags, PathFlags};
use usbstack_storage::names::Features;
use usbstack_storage::{Error, ErrorKind, Result};

use self::behind::Behind;
use crate::args::Cp;
use crate::host;
use crate::report::Report;
use crate::time::Zone;

/// The paths in it are [`normalized`].
pub struct Local<'a> {
    /// Each granted folder, or why the host could not grant it.
    granted: HashMap<String, Result<Descriptor>>,
    /// See [`host::NOT_UTF8`].
    not_utf8: HashMap<String, Vec<String>>,
    /// See [`host::IN_USE`].
    in_use: Vec<(u64, u64, String)>,
    /// See [`host::REPLACED`].
    replaced: Option<(u64, u64, u32)>,
    zone: &'a Zone,
    takes_backslash: bool,
    /// See [`host::WINDOWS_NAMES`].
    has_windows_names: bool,
    /// See [`host::ALIASES`].
    has_aliases: bool,
    /// Long runs of zeros become holes.
    makes_holes: bool,
    behind: RefCell<Behind>,
    /// Of a file that was to be written behind. It ends the copy.
    late_failure: Cell<Option<Error>>,
    has_lost_files: Cell<bool>,
    report: &'a Report,
}

fn failure(code: ErrorCode) -> Error {
    let (kind, cause) = match code {
        ErrorCode::NoEntry => (ErrorKind::NotFound, "no such file or folder"),
        ErrorCode::Exist => (ErrorKind::Exists, "it exists"),
        ErrorCode::Access => (ErrorKind::Access, "permission denied"),
        ErrorCode::NotPermitted => (ErrorKind::Access, "not permitted, or it leads outside the granted folder"),
        ErrorCode::InsufficientSpace | ErrorCode::Quota => (ErrorKind::NoSpace, "no space left in the target folder"),
        ErrorCode::ReadOnly => (ErrorKind::ReadOnly, "the target folder is read-only"),
        ErrorCode::IsDirectory => (ErrorKind::IsADirectory, "a folder is in the way"),
        ErrorCode::NotDirectory => (ErrorKind::NotADirectory, "a file or a link is in the way"),
        ErrorCode::Loop => (ErrorKind::Limit, "it leads through too many links"),
        ErrorCode::NameTooLong => (ErrorKind::InvalidName, "the name is too long"),
        ErrorCode::IllegalByteSequence => (ErrorKind::InvalidName, "a name is not UTF-8"),
        ErrorCode::FileTooLarge => (ErrorKind::TooLarge, "too large for the target folder"),
        ErrorCode::Io => (ErrorKind::Other, "input/output error in the local folder"),
        other => return ErrorKind::Other.because(format!("local file error: {}", other.name())),
    };
    kind.because(cause)
}

fn open_folder(parent: &Descriptor, path: &str, follow: PathFlags) -> Result<Descriptor> {
    parent.open_at(follow, path, OpenFlags::DIRECTORY, DescriptorFlags::READ).map_err(failure)
}

/// Without "." and spare slashes. The working folder is "".
fn normalized(path: &str) -> String {
    let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    [if path.starts_with('/') { "/" } else { "" }, &names.join("/")].concat()
}

/// The folder that holds a normalized path.
fn parent(path: &str) -> Option<&str> {
    match path.rfind('/') {
        _ if matches!(path, "" | "/") => None,
        Some(slash) => Some(&path[..slash.max(1)]),
        None => Some(""),
    }
}

fn or_dot(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}

impl<'a> Local<'a> {
    /// `source` is what the volume that is read can hold.
    pub fn new(zone: &'a Zone, source: Features, cp: &Cp, report: &'a Report) -> Self {
        let refused = host::rows::<(String, String)>(host::NOT_GRANTED).into_iter();
        let refused = refused.map(|(path, cause)| (normalized(&path), Err(ErrorKind::Access.because(cause))));
        let granted = preopens::get_directories().into_iter().map(|(folder, path)| (normalized(&path), Ok(folder)));
        let mut not_utf8 = HashMap::<_, Vec<_>>::new();
        for (folder, name) in host::rows::<(String, String)>(host::NOT_UTF8) {
            not_utf8.entry(normalized(&folder)).or_default().push(name);
        }
        // Of two grants under one name, the first counts.
        let granted = refused.chain(granted.rev()).collect();
        let (in_use, replaced) = (host::rows(host::IN_USE), host::rows(host::REPLACED).pop());
        let takes_backslash = source.contains(Features::BACKSLASH) && variable(host::BACKSLASH).is_some();
        // These tell of each file, or look at the target for each, so they cannot leave one for later.
        let goes_file_by_file =
            cp.verbose || cp.verify || cp.update || cp.no_clobber || variable(host::MANIFEST).is_some();
        let mut behind = Behind::default();
        behind.has_stopped = goes_file_by_file || variable(host::WRITE_BEHIND).is_none();
        Self {
            granted,
            not_utf8,
            in_use,
            replaced,
            zone,
            takes_backslash,
            has_windows_names: variable(host::WINDOWS_NAMES).is_some(),
            has_aliases: variable(host::ALIASES).is_some(),
            // The formats that have links have holes too.
            makes_holes: source.contains(Features::LINKS),
            behind: behind.into(),
            late_failure: Cell::new(None),
            has_lost_files: Cell::new(false),
            report,
        }
    }

    /// The granted folder that is nearest to `path`, and the way from there.
    fn locate(&self, path: &str) -> Result<(&Descriptor, String)> {
        let path = normalized(path);
        let mut ancestors = successors(Some(path.as_str()), |path| parent(path));
        let nearest = ancestors.find_map(|ancestor| Some((ancestor, self.granted.get(ancestor)?)));
        let (ancestor, folder) =
            nearest.ok_or_else(|| ErrorKind::Access.because("it is outside the granted folders"))?;
        Ok((folder.as_ref().map_err(Error::clone)?, or_dot(path[ancestor.len()..].trim_start_matches('/')).into()))
    }

    /// What the run uses this file for, under this name or any other.
    fn use_of(&self, folder: &Descriptor, name: &str, follow: PathFlags) -> Option<&str> {
        if self.in_use.is_empty() {
            return None;
        }
        let hash = folder.metadata_hash_at(follow, name).ok()?;
        let used = self.in_use.iter().find(|(lower, upper, _)| (*lower, *upper) == (hash.lower, hash.upper));
        used.map(|(.., what)| what.as_str())
    }
}
