//! The names that copies get.

use std::collections::HashMap;
use std::fmt;

use twox_hash::XxHash64;
use usbstack_storage::{EntryKind, ErrorKind, Result};
use usbstack_text::folded;

/// Leaves room for a number and an extension in the 255 bytes that most systems allow.
const STEM_BYTES: usize = 200;
const EXTENSION_BYTES: usize = 16;
/// With six digits, no substitute looks like a short name either.
const LEAST_OWN_NUMBER: u64 = 100_000;
/// More than the leftovers of killed runs could take.
const PARTIAL_NAMES: u32 = 1000;

/// Why a copy cannot have its source's name.
#[derive(Clone, Copy)]
pub enum Flaw {
    Reserved,
    Slash,
    Control,
    TooLong,
    Taken,
    Case,
    NotText,
    Forbidden(char),
    Trailing,
    Device,
    Alias,
}

impl Flaw {
    /// `None` if it is one plain name, and only text.
    pub fn of(name: &str, takes_backslash: bool) -> Option<Self> {
        match name {
            "" | "." | ".." => Some(Self::Reserved),
            _ if name.contains('/') || !takes_backslash && name.contains('\\') => Some(Self::Slash),
            _ if name.contains(char::is_control) => Some(Self::Control),
            _ => None,
        }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Reserved => "no file can have that name",
            Self::Slash => "its name has a slash or a backslash",
            Self::Control => "its name has a control character",
            Self::TooLong => "its name is too long for the target",
            Self::Taken => "its name is taken by an earlier file or folder of this copy",
            Self::Case => "the target cannot tell its name from one that differs only in case",
            Self::NotText => "its name is not UTF-8, which a copy's must be",
            Self::Forbidden(character) => return write!(f, "Windows allows no {character} in a name"),
            Self::Trailing => "Windows drops a dot or a space from the end of a name",
            Self::Device => "Windows takes that name for a device",
            Self::Alias => "the target takes its name for that of another file or folder",
        })
    }
}

enum Holder {
    /// A file or a substitute. Nothing else can have the name.
    Sole,
    /// A folder from the argument with this number. A later argument's folder merges with it.
    Folder { argument: usize, inside: Option<Box<Names>> },
}

/// The names given out in one folder of the target.
#[derive(Default)]
pub struct Names {
    holders: HashMap<String, Holder>,
    substitutes: u64,
    folded: HashMap<String, bool>,
}

impl Names {
    /// Claims a name for something from the argument with this number. False if it is taken.
    pub fn take(&mut self, name: &str, kind: EntryKind, argument: usize) -> bool {
        match (self.holders.get_mut(name), kind) {
            (None, EntryKind::File) => _ = self.holders.insert(name.into(), Holder::Sole),
            (None, EntryKind::Directory) => {
                self.holders.insert(name.into(), Holder::Folder { argument, inside: None });
            }
            (Some(Holder::Folder { argument: earlier, .. }), EntryKind::Directory) if *earlier != argument => {
                *earlier = argument;
            }
            (Some(_), _) => return false,
        }
        true
    }

    pub fn note_case(&mut self, name: &str) {
        self.folded.entry(folded(name)).and_modify(|has_twin| *has_twin = true).or_default();
    }

    /// Whether this and another name that were noted differ only in case.
    pub fn has_twin(&self, name: &str) -> bool {
        self.folded.get(&folded(name)) == Some(&true)
    }

    /// The names given out in a folder that has been taken, kept for the next that merges with it.
    pub fn inside(&mut self, name: &str) -> Option<&mut Self> {
        match self.holders.get_mut(name)? {
            Holder::Folder { inside, .. } => Some(inside.get_or_insert_default()),
            Holder::Sole => None,
        }
    }

    /// An unused name that is `name` with a mark.
    pub fn with_mark(&mut self, name: &str, mark: &str, exists: impl Fn(&str) -> bool) -> String {
        let name = marked(name, mark);
        if !exists(&name) && self.take(&name, EntryKind::File, 0) { name } else { self.substitute(&name, exists) }
    }

    /// Has the next substitute's number follow from `name`, so that a later run cannot take another's for this one's.
    pub fn number_by(&mut self, name: &str) {
        self.substitutes = LEAST_OWN_NUMBER + XxHash64::oneshot(0, name.as_bytes()) % (8 * LEAST_OWN_NUMBER);
    }

    /// A plain, short and unused name that is like `name`.
    pub fn substitute(&mut self, name: &str, exists: impl Fn(&str) -> bool) -> String {
        let name = name.replace(|character: char| character.is_control() || matches!(character, '/' | '\\'), "_");
        let (stem, extension) = split_short(&name);
        loop {
            self.substitutes += 1;
            let candidate = format!("{stem}~{}{extension}", self.substitutes);
            if !exists(&candidate) && self.take(&candidate, EntryKind::File, 0) {
                return candidate;
            }
        }
    }
}

/// A name that is not UTF-8, with `%E9` and the like for those bytes, so that it stays apart from others.
pub fn spelled_out(name: &[u8]) -> String {
    let part = |chunk: std::str::Utf8Chunk| {
        chunk.invalid().iter().fold(chunk.valid().to_owned(), |text, byte| format!("{text}%{byte:02X}"))
    };
    name.utf8_chunks().map(part).collect()
}

/// The stem, cut so that more fits after it, and the extension with its dot.
fn split_short(name: &str) -> (&str, &str) {
    let dot = name.rfind('.').filter(|dot| *dot > 0 && (2..=EXTENSION_BYTES).contains(&(name.len() - dot)));
    let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
    (&stem[..stem.floor_char_boundary(STEM_BYTES)], extension)
}

/// A copy that has zeros for bad sectors.
pub const SALVAGED: &str = "salvaged";
/// A copy that `--verify` found to differ.
pub const SUSPECT: &str = "suspect";
pub const MARKS: [&str; 2] = [SALVAGED, SUSPECT];

/// Such as `photo.salvaged.jpg`, which still opens as its kind does.
pub fn marked(name: &str, mark: &str) -> String {
    let (stem, extension) = split_short(name);
    format!("{stem}.{mark}{extension}")
}

/// Creates a file to be filled, under the first of our temporary names that is free.
pub fn create_partial<T>(wanted: &str, create: impl Fn(&str) -> Result<T>) -> Result<(String, T)> {
    for name in (0..PARTIAL_NAMES).map(|number| format!(".usbstack-{number}.part")).filter(|name| name != wanted) {
        match create(&name) {
            Err(error) if error.kind == ErrorKind::Exists => {}
            created => return Ok((name, created?)),
        }
    }
    Err(ErrorKind::Limit.because("the folder is full of files named .usbstack-N.part; delete them"))
}
