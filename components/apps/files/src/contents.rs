//! `cat` and `sum`.

use std::io::{LineWriter, Write};

use serde_json::json;
use sha2::{Digest, Sha256};
use usbstack_app::{Output, printable, printable_json};
use usbstack_storage::{Entry, EntryKind, FileSystem, Result};

use crate::args::{Cat, Sum};
use crate::path::join;
use crate::stick::Stick;
use crate::walk::{needs_recursion, walk};

pub fn cat<F: FileSystem>(stick: &Stick<F>, cat: &Cat) -> Result<()> {
    let mut out = Output::stdout();
    stick.for_each(&cat.paths, |path, file| {
        let read = stick.read(&file, &[], |bytes| stick.report.printed(out.write_all(bytes)));
        stick.report.rescue(path, read).map(drop)
    })?;
    stick.report.printed(out.flush())
}

pub fn sum<F: FileSystem>(stick: &Stick<F>, sum: &Sum) -> Result<()> {
    let mut out = LineWriter::new(Output::stdout());
    let mut print = |path: &str, file: &Entry, later: &[Entry]| {
        let mut hash = Sha256::new();
        let read = stick.read(file, later, |bytes| {
            hash.update(bytes);
            Ok(())
        });
        if stick.report.rescue(path, read)?.is_none() {
            return Ok(());
        }
        let digest: String = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        let line = if sum.json {
            printable_json(&json!({ "path": path, "size": file.size, "sha256": digest }).to_string()).into_owned()
        } else {
            checksum_line(&digest, path.trim_start_matches("::/"))
        };
        stick.report.printed(out.write_all((line + "\n").as_bytes()))
    };
    stick.for_each(&sum.paths, |path, top| {
        if top.kind == EntryKind::File {
            return print(&path.to_string(), &top, &[]);
        }
        if !sum.recursive {
            return stick.report.rescue::<()>(path, Err(needs_recursion())).map(drop);
        }
        walk(stick, top.id, path.to_string(), |folder, entries| {
            let mut files = entries.iter().enumerate().filter(|(_, entry)| entry.kind == EntryKind::File);
            files.try_for_each(|(index, file)| print(&join(folder, &file.name), file, &entries[index + 1..]))
        })
    })
}

/// As sha256sum writes it: a leading backslash says that the name has escapes.
fn checksum_line(digest: &str, path: &str) -> String {
    let doubled = path.replace('\\', r"\\");
    let escaped = printable(&doubled);
    format!("{}{digest}  {escaped}", if escaped == path { "" } else { "\\" })
}
