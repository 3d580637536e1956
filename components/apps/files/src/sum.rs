use serde_json::json;
use usbstack_app::wasip2::cli::terminal_stdout::get_terminal_stdout;
use usbstack_app::{complain, printable, printable_json};
use usbstack_storage::{Entry, EntryKind, FileSystem, Result};

use crate::args::Sum;
use crate::copy::size_on_stick;
use crate::hashing::Hashing;
use crate::links::is_plain;
use crate::path::join;
use crate::progress::Progress;
use crate::stick::Stick;
use crate::walk::{files_first, needs_recursion, walk};
use crate::wildcards::expand;

pub fn run<F: FileSystem>(stick: &Stick<F>, sum: &Sum, progress: &mut Progress) -> Result<()> {
    let paths = expand(stick, &sum.paths)?;
    if progress.is_shown() {
        for path in &paths {
            progress.expect(size_on_stick(stick, path, sum.recursive)?);
        }
    }
    let (mut hashing, for_terminal) = (Hashing::new(), get_terminal_stdout().is_some());
    let mut print = |path: &str, file: &Entry| {
        stick.report.printed(hashing.begin())?;
        progress.begin_file(path);
        let read = stick
            .read(file, |bytes| stick.report.printed(hashing.update(bytes)).map(|()| progress.advance(bytes.len())));
        if stick.report.rescue(path, read)?.is_none() {
            return Ok(());
        }
        progress.finish_file();
        if !sum.json && !for_terminal && path.contains(is_spelled_out) {
            complain(format_args!("warning: {path}: its name has a control character; sha256sum will not find it"));
        }
        let from_root = path.strip_prefix("::/").unwrap_or(path);
        stick.report.printed(hashing.print(|digest| {
            let line = if sum.json {
                printable_json(&json!({ "path": path, "size": file.size, "sha256": digest }).to_string()).into_owned()
            } else if for_terminal {
                terminal_line(digest, from_root)
            } else {
                checksum_line(digest, from_root)
            };
            line + "\n"
        }))
    };
    let mut without_content = 0;
    stick.for_each(
        &paths,
        |_, path| stick.content(path),
        |path, top| {
            stick.begin_walk(files_first);
            if top.kind == EntryKind::File {
                return print(&path.to_string(), &top);
            }
            if !sum.recursive {
                return stick.report.rescue::<()>(path, Err(needs_recursion())).map(drop);
            }
            let enter = |folder| stick.enter(folder);
            walk(stick, top.id, path.to_string(), enter, |folder, entries| {
                let Some(mut others) = stick.report.rescue(folder, stick.details(entries))? else { return Ok(()) };
                others.retain(|_, details| !is_plain(details));
                without_content += others.len() as u64;
                let mut files = entries.iter().filter(|it| it.kind == EntryKind::File && !others.contains_key(&it.id));
                files.try_for_each(|file| print(&join(folder, &file.name), file))
            })
        },
    )?;
    if without_content > 0 {
        complain(format_args!("warning: links and special files have no sum, so {without_content} are left out"));
    }
    Ok(())
}

/// A leading backslash says that the name has escapes.
fn line(digest: &str, path: &str, escaped: &str) -> String {
    format!("{}{digest}  {escaped}", if escaped == path { "" } else { "\\" })
}

fn terminal_line(digest: &str, path: &str) -> String {
    line(digest, path, &printable(&path.replace('\\', r"\\")))
}

/// The controls that sha256sum has no escape for, and that would command a terminal at the end of a pipe.
fn is_spelled_out(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\r' | '\t' | '\x7f')
}

/// A line that `sha256sum -c` checks. It passes over one with any escape but its own three.
pub fn checksum_line(digest: &str, path: &str) -> String {
    // It would read stdin for the one, and pass over the other.
    if matches!(path, "-" | "") {
        return format!("{digest}  ./{path}");
    }
    let mut escaped = String::new();
    for character in path.chars() {
        match character {
            '\\' | '\n' | '\r' => escaped.extend(character.escape_default()),
            _ if is_spelled_out(character) => escaped += &format!(r"\{}", character.escape_unicode()),
            _ => escaped.push(character),
        }
    }
    line(digest, path, &escaped)
}
