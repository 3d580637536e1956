//! Wildcards in paths on the stick, which no shell can expand.

use usbstack_app::complain;
use usbstack_storage::{Entry, EntryKind, ErrorKind, FileSystem, Result};

use crate::path::{StickPath, WILDCARDS, ends_in_separator};
use crate::pattern::Pattern;
use crate::report::ends_the_command;
use crate::stick::Stick;
use crate::walk::sorted;

/// Bounds the work on a volume whose folders loop.
const MAX_MATCHES: usize = 1 << 18;

/// The paths that the arguments stand for. One that matches nothing stays as it is.
pub fn expand<F: FileSystem>(stick: &Stick<F>, arguments: &[String]) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for argument in arguments {
        paths.extend(expand_one(stick, argument)?);
    }
    Ok(paths)
}

pub fn expand_one<F: FileSystem>(stick: &Stick<F>, argument: &str) -> Result<Vec<String>> {
    // Whether such a path is allowed is the command's to say, and a match would hide the dots.
    if !argument.contains(WILDCARDS) || argument.split(['/', '\\']).any(|name| name.trim_start_matches("::") == "..") {
        return Ok(vec![argument.into()]);
    }
    if argument.contains("**") {
        complain(format_args!(
            "warning: {argument}: ** is the same as * here; `cp -r --include` looks in every folder"
        ));
    }
    let (typed, problems) = (StickPath::parse(argument), stick.report.problems());
    let ending = if argument.ends_with("/.") {
        "/."
    } else if ends_in_separator(argument) {
        "/"
    } else {
        ""
    };
    let mut found = vec![(StickPath::default(), stick.root())];
    for (index, name) in typed.names().iter().enumerate() {
        let only_folders = index + 1 < typed.names().len() || !ending.is_empty();
        for (path, folder) in std::mem::take(&mut found) {
            let matches = matches_in(stick, &path, &folder, name, only_folders);
            let matches = stick.report.rescue(&path, matches)?.unwrap_or_default();
            found.extend(matches.into_iter().map(|entry| (path.child(&entry.name), entry)));
            if found.len() > MAX_MATCHES {
                let error = ErrorKind::Limit.because(format!("it matches more than {MAX_MATCHES} names"));
                return stick.report.rescue(argument, Err(error)).map(Option::unwrap_or_default);
            }
        }
    }
    if found.is_empty() && stick.report.problems() == problems {
        return Ok(vec![argument.into()]);
    }
    Ok(found.into_iter().map(|(path, _)| format!("{path}{ending}")).collect())
}

/// What has exactly this name, or else each entry that matches it.
fn matches_in<F: FileSystem>(
    stick: &Stick<F>,
    path: &StickPath,
    folder: &Entry,
    name: &str,
    only_folders: bool,
) -> Result<Vec<Entry>> {
    let fits = |entry: &Entry| !only_folders || entry.kind == EntryKind::Directory;
    let pattern = Pattern::new(name).ok().filter(|_| name.contains(WILDCARDS));
    let pattern = match (stick.lookup(folder, name), pattern) {
        (Ok(None), Some(pattern)) => pattern,
        (Err(error), Some(pattern)) if !ends_the_command(&error) => pattern,
        (exact, _) => {
            return Ok(exact?.filter(fits).map(|entry| Entry { name: name.into(), ..entry }).into_iter().collect());
        }
    };
    let mut matches = Vec::new();
    for entry in sorted(stick.list(folder.id, &path.to_string())?) {
        if !fits(&entry) || !pattern.matches(&entry.name.replace('/', "_")) {
            continue;
        }
        // A hostile name, such as "../x", would lead to some other file.
        let own = path.child(&entry.name);
        let is_one_name = stick.path(&own.to_string()) == own;
        if is_one_name && stick.lookup(folder, &entry.name)?.is_some_and(|found| found.id == entry.id) {
            matches.push(entry);
        } else {
            let cause = format!("{} matches, but no path leads to it; name its folder, with -r", entry.name);
            stick.report.problem_at(path, ErrorKind::InvalidName.because(cause));
        }
    }
    Ok(matches)
}
