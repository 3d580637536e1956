use std::io::{self, BufWriter, Write};

use serde_json::json;
use usbstack_app::{Output, printable, printable_json};
use usbstack_storage::{Attributes, Entry, EntryKind, FileSystem, Result, Timestamp};

use crate::args::Ls;
use crate::path::join;
use crate::stick::Stick;
use crate::time;
use crate::walk::{sorted, walk};
use crate::wildcards::expand;

const ATTRIBUTES: [(Attributes, char, &str); 4] = [
    (Attributes::READ_ONLY, 'r', "read-only"),
    (Attributes::HIDDEN, 'h', "hidden"),
    (Attributes::SYSTEM, 's', "system"),
    (Attributes::ARCHIVE, 'a', "archive"),
];

pub fn run<F: FileSystem>(stick: &Stick<F>, ls: &Ls) -> Result<()> {
    let paths = expand(stick, &ls.paths)?;
    let has_headings = !ls.json && (ls.recursive || paths.len() > 1);
    let mut printer = Printer { out: BufWriter::new(Output::stdout()), ls, has_headings, started: false };
    stick.for_each(&paths, |path, entry| {
        let path = path.to_string();
        let printed = match entry.kind {
            EntryKind::File => printer.entry(&path, &path, &entry),
            EntryKind::Directory if ls.recursive => {
                return walk(
                    stick,
                    entry.id,
                    path,
                    |folder| stick.entries(folder),
                    |path, entries| stick.report.printed(printer.folder(path, entries)),
                );
            }
            EntryKind::Directory => printer.folder(&path, &sorted(stick.list(entry.id, &path)?)),
        };
        stick.report.printed(printed)
    })?;
    stick.report.printed(printer.out.flush())
}

struct Printer<'a> {
    out: BufWriter<Output>,
    ls: &'a Ls,
    has_headings: bool,
    started: bool,
}

impl Printer<'_> {
    fn folder(&mut self, path: &str, entries: &[Entry]) -> io::Result<()> {
        if self.has_headings {
            writeln!(self.out, "{}{}:", if self.started { "\n" } else { "" }, printable(path))?;
            self.started = true;
        }
        entries.iter().try_for_each(|entry| self.entry(&join(path, &entry.name), &entry.name, entry))
    }

    fn entry(&mut self, path: &str, shown: &str, entry: &Entry) -> io::Result<()> {
        self.started = true;
        if self.ls.json {
            return writeln!(self.out, "{}", printable_json(&as_json(path, entry).to_string()));
        }
        if self.ls.long {
            let kind = if entry.kind == EntryKind::Directory { 'd' } else { '-' };
            let letters =
                ATTRIBUTES.map(|(flag, letter, _)| if entry.attributes.contains(flag) { letter } else { '-' });
            let modified = entry.times.modified.and_then(|time| time::text(Timestamp { nanoseconds: 0, ..time }));
            let (letters, modified) = (String::from_iter(letters), modified.as_deref().unwrap_or("-"));
            write!(self.out, "{kind}{letters} {:>12} {modified:<20} ", entry.size)?;
        }
        writeln!(self.out, "{}", printable(shown))
    }
}

fn as_json(path: &str, entry: &Entry) -> serde_json::Value {
    let set = ATTRIBUTES.iter().filter(|(flag, ..)| entry.attributes.contains(*flag));
    json!({
        "path": path,
        "name": entry.name,
        "type": if entry.kind == EntryKind::Directory { "directory" } else { "file" },
        "size": entry.size,
        "attributes": set.map(|(.., name)| *name).collect::<Vec<_>>(),
        "created": entry.times.created.and_then(time::text),
        "modified": entry.times.modified.and_then(time::text),
        "accessed": entry.times.accessed.and_then(time::text),
    })
}
