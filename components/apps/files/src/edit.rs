//! `mkdir`, `rm`, `mv` and `format`.

use std::collections::HashSet;

use usbstack_app::wasip2::clocks::wall_clock;
use usbstack_app::{complain, is_same_text};
use usbstack_storage::{Entry, EntryKind, Error, ErrorKind, FileSystem, FormatOptions, Result, Volume};

use crate::args::{DiskArgs, Format, Mkdir, Mv, Rm};
use crate::path::{StickPath, WILDCARDS, ends_in_separator, join};
use crate::report::{LOSES_WRITES, ends_the_command};
use crate::stick::{Stick, absent_as_none};
use crate::time::Zone;
use crate::walk::{Visited, check_depth, needs_recursion};
use crate::wildcards::expand;

pub fn mkdir<F: FileSystem>(stick: &Stick<F>, mkdir: &Mkdir, zone: &Zone) -> Result<()> {
    let create = |parent: &Entry, name: &str| stick.volume().create(parent.id, name, EntryKind::Directory, zone.now());
    for path in mkdir.paths.iter().map(|argument| StickPath::parse(argument)) {
        let made = match path.split() {
            _ if mkdir.parents => make_with_parents(stick, &path, zone),
            Some((parent, name)) => stick.resolve_parent(&parent, "; use -p").and_then(|parent| create(&parent, name)),
            None => Err(ErrorKind::Exists.because("it exists")),
        };
        stick.report.rescue(&path, made)?;
    }
    Ok(())
}

pub fn make_with_parents<F: FileSystem>(stick: &Stick<F>, path: &StickPath, zone: &Zone) -> Result<Entry> {
    path.names().iter().try_fold(stick.root(), |parent, name| match stick.lookup(&parent, name)? {
        Some(folder) if folder.kind == EntryKind::Directory => Ok(folder),
        _ => stick.volume().create(parent.id, name, EntryKind::Directory, zone.now()),
    })
}

/// What is to be deleted or moved must be named outright.
fn resolve_exactly<F: FileSystem>(stick: &Stick<F>, argument: &str) -> Result<Entry> {
    let path = StickPath::parse(argument);
    let mut typed = argument.trim_start_matches("::").split(['/', '\\']).filter(|name| !name.is_empty());
    if typed.clone().any(|name| name == "..") || typed.next_back().is_none_or(|name| name == ".") {
        return Err(
            ErrorKind::InvalidArgument.because("the root, and paths through . or .., cannot be deleted or moved")
        );
    }
    match stick.resolve(&path)? {
        file if file.kind == EntryKind::File && ends_in_separator(argument) => {
            Err(ErrorKind::NotADirectory.because("not a folder"))
        }
        entry => Ok(entry),
    }
}

pub fn rm<F: FileSystem>(stick: &Stick<F>, rm: &Rm) -> Result<()> {
    for path in &expand(stick, &rm.paths)? {
        let found = resolve_exactly(stick, path).and_then(|entry| match entry.kind {
            EntryKind::Directory if !rm.recursive => Err(needs_recursion()),
            _ => Ok(entry),
        });
        let found = if rm.force { absent_as_none(found) } else { found.map(Some) };
        match stick.report.rescue(path, found)? {
            Some(Some(entry)) => _ = remove(stick, &entry, path, 0, &mut Visited::default())?,
            Some(None) if path.contains(WILDCARDS) => {
                complain(format_args!("warning: {path}: nothing matches, so nothing was deleted"));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Whether it is gone. A folder that keeps an entry stays, without a message of its own.
fn remove<F: FileSystem>(
    stick: &Stick<F>,
    entry: &Entry,
    path: &str,
    depth: usize,
    seen: &mut Visited,
) -> Result<bool> {
    let mut emptied = true;
    if entry.kind == EntryKind::Directory {
        if stick.report.rescue(path, check_depth(depth).and_then(|()| seen.enter(entry.id)))?.is_none() {
            return Ok(false);
        }
        for child in stick.list(entry.id, path)? {
            emptied &= remove(stick, &child, &join(path, &child.name), depth + 1, seen)?;
        }
    }
    Ok(emptied && stick.report.rescue(path, stick.volume().remove(entry.id))?.is_some())
}

/// The refusal to put `name` where the volume has `existing`, which it takes for the same name.
pub fn case_clash(existing: &Entry, name: &str) -> Error {
    let existing = &existing.name;
    ErrorKind::Exists.because(format!("the stick has {existing}, and cannot tell it from {name}: names ignore case"))
}

pub fn mv<F: FileSystem>(stick: &Stick<F>, mv: &Mv) -> Result<()> {
    let target = StickPath::parse(&mv.target);
    let mut moved = HashSet::new();
    let sources = expand(stick, &mv.sources)?;
    sources.iter().try_for_each(|path| {
        let mut attempt = || {
            let source = resolve_exactly(stick, path)?;
            let must_be_folder = sources.len() > 1 || (ends_in_separator(&mv.target) && source.kind == EntryKind::File);
            let existing = absent_as_none(stick.resolve(&target))?;
            // A folder that names itself in another case is being renamed.
            let into = existing.filter(|found| found.kind == EntryKind::Directory && found.id != source.id);
            let (folder, name) = match (into, target.split()) {
                (Some(folder), _) => (folder, source.name.as_str()),
                (None, Some((parent, name))) if !must_be_folder => (stick.resolve_parent(&parent, "")?, name),
                (None, _) => return Err(ErrorKind::NotADirectory.because("the target is not a folder")),
            };
            if let Some(other) = stick.lookup(&folder, name)?.filter(|other| other.id != source.id) {
                if !is_same_text(&other.name, name) {
                    return Err(case_clash(&other, name));
                }
                if moved.contains(&other.id) {
                    return Err(ErrorKind::Exists.because("another source has just been moved to that name"));
                }
            }
            moved.insert(stick.volume().rename(source.id, folder.id, name, true)?.id);
            Ok(())
        };
        stick.report.rescue(format_args!("cannot move {path} to {target}"), attempt()).map(drop)
    })
}

pub fn format(volume: &impl Volume, disk: &DiskArgs, format: &Format) -> Result<()> {
    if !format.yes {
        return Err(ErrorKind::InvalidArgument.because("formatting erases every file; pass --yes to go ahead"));
    }
    let now = wall_clock::now();
    let options = FormatOptions {
        format: format.format.to_lowercase(),
        label: format.label.clone(),
        serial: (now.seconds as u32).rotate_left(16) ^ now.nanoseconds,
        cluster_size: format.cluster_size,
        max_transfer: disk.max_transfer,
    };
    volume.format(disk.selector(), &options)?;
    // Other formats need not keep the serial number.
    if !options.format.contains("fat") {
        return Ok(());
    }
    let found = match volume.open(disk.selector(), disk.options(false)) {
        Ok(new) if new.info().serial == options.serial => return Ok(()),
        Ok(_) => "the old volume is still there".into(),
        Err(error) if ends_the_command(&error) => return Err(error),
        Err(error) => format!("the new volume does not open ({error})"),
    };
    Err(ErrorKind::Device.because(format!("{found}; {LOSES_WRITES}")))
}
