//! Each path of a tree with its kind, time and content, as a referee shows it and as we do.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::common::usbstack;

/// Defines `list FOLDER OUT`, whose files [`Listing::of_referee`] reads. A file that cannot be read gets no sum.
pub const LIST: &str = r#"
    list() (
        out=$PWD/$2; cd "$1"
        find . -mindepth 1 -printf '%P\0%y\0%T@\0%l\0' >"$out.list" 2>/dev/null || true
        find . -type f -print0 2>/dev/null | xargs -0r sha256sum -z >"$out.sums" 2>/dev/null || true
    )
"#;

#[derive(Debug, PartialEq, Eq)]
pub struct Item {
    pub kind: String,
    /// In nanoseconds.
    pub modified: Option<i128>,
    /// A file's hash, or a link's target.
    pub content: String,
}

pub struct Listing(pub BTreeMap<String, Item>);

impl Listing {
    pub fn of_referee(out: &Path) -> Self {
        let read =
            |ending| String::from_utf8_lossy(&fs::read(format!("{}.{ending}", out.display())).unwrap()).into_owned();
        let (list, mut items) = (read("list"), BTreeMap::new());
        for [path, kind, time, target] in Vec::from_iter(list.split('\0')).as_chunks().0 {
            let kind = [("f", "file"), ("d", "directory"), ("l", "link")].iter().find(|(letter, _)| letter == kind);
            let (seconds, fraction) = time.split_once('.').unwrap();
            let modified =
                Some(seconds.parse::<i128>().unwrap() * 1_000_000_000 + fraction[..9].parse::<i128>().unwrap());
            items.insert(
                path.to_string(),
                Item { kind: kind.map_or("special", |it| it.1).into(), modified, content: target.to_string() },
            );
        }
        for (hash, path) in read("sums").split_terminator('\0').map(|line| line.split_once("  ./").unwrap()) {
            items.get_mut(path).unwrap().content = hash.into();
        }
        Self(items)
    }

    /// With what the commands said on stderr.
    pub fn of_ours(image: &Path) -> (Self, Vec<String>) {
        let mut told = Vec::new();
        let mut lines = |command: &str| {
            let output = usbstack(["-i"]).arg(image).args([command, "-R", "--json", "::/"]).output().unwrap();
            told.extend(
                String::from_utf8(output.stderr).unwrap().lines().filter(|it| !it.starts_with('{')).map(String::from),
            );
            Vec::from_iter(String::from_utf8(output.stdout).unwrap().lines().map(|line| line.parse::<Value>().unwrap()))
        };
        let text = |line: &Value, key: &str| line[key].as_str().unwrap_or_default().to_owned();
        let mut items = BTreeMap::from_iter(lines("ls").iter().map(|line| {
            // A time with no zone is the wall clock, and the referee's zone is UTC.
            let time = |time: String| {
                time.parse().or_else(|_| format!("{time}Z").parse()).map(jiff::Timestamp::as_nanosecond).ok()
            };
            let item = Item {
                kind: text(line, "type"),
                modified: time(text(line, "modified")),
                content: text(line, "target"),
            };
            (text(line, "path")[3..].to_owned(), item)
        }));
        lines("sum")
            .iter()
            .for_each(|line| items.get_mut(&text(line, "path")[3..]).unwrap().content = text(line, "sha256"));
        told.sort();
        told.dedup();
        (Self(items), told)
    }

    /// Each path at which they differ, with both sides.
    pub fn differences(&self, other: &Self) -> BTreeMap<String, String> {
        let differing = self.0.keys().chain(other.0.keys()).filter(|path| self.0.get(*path) != other.0.get(*path));
        differing.map(|path| (path.clone(), format!("{:?}, and {:?}", self.0.get(path), other.0.get(path)))).collect()
    }
}
