use std::io::{self, BufWriter, Write};

use serde_json::json;
use usbstack_app::{Output, printable, printable_json};
use usbstack_storage::names::Details;
use usbstack_storage::{Attributes, Entry, EntryKind, FileSystem, Result, Timestamp};

use crate::args::Ls;
use crate::links::DetailsById;
use crate::path::{ends_in_separator, join};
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
    let details = |path: &str, entries: &[Entry]| {
        stick.report.rescue(path, if ls.long || ls.json { stick.details(entries) } else { Ok(DetailsById::new()) })
    };
    stick.for_each(
        &paths,
        |argument, path| stick.follow(path, ends_in_separator(argument)),
        |path, entry| {
            let path = path.to_string();
            if entry.kind == EntryKind::File {
                let Some(details) = details(&path, std::slice::from_ref(&entry))? else { return Ok(()) };
                return stick.report.printed(printer.entry(&path, &path, &entry, details.get(&entry.id)));
            }
            let mut print = |path: &str, entries: &[Entry]| {
                details(path, entries)?
                    .map_or(Ok(()), |details| stick.report.printed(printer.folder(path, entries, &details)))
            };
            match ls.recursive {
                true => walk(stick, entry.id, path, |folder| stick.entries(folder), print),
                false => print(&path, &sorted(stick.list(entry.id, &path)?)),
            }
        },
    )?;
    stick.report.printed(printer.out.flush())
}

struct Printer<'a> {
    out: BufWriter<Output>,
    ls: &'a Ls,
    has_headings: bool,
    started: bool,
}

/// Its letter in a long listing, and its name in JSON.
fn kind(entry: &Entry, details: &Details) -> (char, &'static str) {
    match entry.kind {
        EntryKind::Directory => ('d', "directory"),
        EntryKind::File if details.link_target.is_some() => ('l', "link"),
        EntryKind::File if details.special.is_some() => ('?', "special"),
        EntryKind::File => ('-', "file"),
    }
}

impl Printer<'_> {
    fn folder(&mut self, path: &str, entries: &[Entry], details: &DetailsById) -> io::Result<()> {
        if self.has_headings {
            writeln!(self.out, "{}{}:", if self.started { "\n" } else { "" }, printable(path))?;
            self.started = true;
        }
        entries.iter().try_for_each(|it| self.entry(&join(path, &it.name), &it.name, it, details.get(&it.id)))
    }

    fn entry(&mut self, path: &str, shown: &str, entry: &Entry, details: Option<&Details>) -> io::Result<()> {
        let plain = Details::default();
        let details = details.unwrap_or(&plain);
        self.started = true;
        if self.ls.json {
            return writeln!(self.out, "{}", printable_json(&as_json(path, entry, details).to_string()));
        }
        if !self.ls.long {
            return writeln!(self.out, "{}", printable(shown));
        }
        let link = details.link_target.as_ref().map(|target| format!("{shown} -> {}", String::from_utf8_lossy(target)));
        let longer = link.or_else(|| details.special.as_ref().map(|what| format!("{shown} ({what})")));
        self.long_line(kind(entry, details).0, entry, longer.as_deref().unwrap_or(shown))?;
        details.streams.iter().try_for_each(|stream| self.long_line(':', stream, &format!("{shown}:{}", stream.name)))
    }

    fn long_line(&mut self, kind: char, entry: &Entry, shown: &str) -> io::Result<()> {
        let letters = ATTRIBUTES.map(|(flag, letter, _)| if entry.attributes.contains(flag) { letter } else { '-' });
        let modified = entry.times.modified.and_then(|time| time::text(Timestamp { nanoseconds: 0, ..time }));
        let (letters, modified) = (String::from_iter(letters), modified.as_deref().unwrap_or("-"));
        writeln!(self.out, "{kind}{letters} {:>12} {modified:<20} {}", entry.size, printable(shown))
    }
}

fn as_json(path: &str, entry: &Entry, details: &Details) -> serde_json::Value {
    let set = ATTRIBUTES.iter().filter(|(flag, ..)| entry.attributes.contains(*flag));
    let mut line = json!({
        "path": path,
        "name": entry.name,
        "type": kind(entry, details).1,
        "size": entry.size,
        "attributes": set.map(|(.., name)| *name).collect::<Vec<_>>(),
        "created": entry.times.created.and_then(time::text),
        "modified": entry.times.modified.and_then(time::text),
        "accessed": entry.times.accessed.and_then(time::text),
    });
    let streams = details.streams.iter().map(|stream| json!({ "name": stream.name, "size": stream.size }));
    let more = [
        ("target", details.link_target.as_ref().map(|target| String::from_utf8_lossy(target).into())),
        ("special", details.special.clone().map(Into::into)),
        ("name_hex", details.stored_name.as_ref().map(|name| hex::encode(name).into())),
        ("streams", (!details.streams.is_empty()).then(|| streams.collect())),
    ];
    more.into_iter().for_each(|(key, value)| value.into_iter().for_each(|value| line[key] = value));
    line
}
