//! The names that copies get.

use std::collections::HashMap;

use usbstack_storage::{EntryKind, ErrorKind, Result};

/// Leaves room for a number and an extension in the 255 bytes that most systems allow.
const STEM_BYTES: usize = 200;
const EXTENSION_BYTES: usize = 16;
/// More than the leftovers of killed runs could take.
const PARTIAL_NAMES: u32 = 1000;

fn is_unsafe(character: char) -> bool {
    character.is_control() || character == '/' || character == '\\'
}

/// Whether a name is one plain name, and only text.
pub fn is_plain(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(is_unsafe)
}

/// The names given out in one folder.
#[derive(Default)]
pub struct Names {
    used: HashMap<String, EntryKind>,
    substitutes: u64,
}

impl Names {
    /// False if it was taken already.
    pub fn take(&mut self, name: &str, kind: EntryKind) -> bool {
        self.used.insert(name.to_owned(), kind).is_none()
    }

    /// Lets the folders of later sources merge with those so far.
    pub fn release_folders(&mut self) {
        self.used.retain(|_, kind| *kind == EntryKind::File);
    }

    /// A plain, short and unused name that is like `name`.
    pub fn substitute(&mut self, name: &str, exists: impl Fn(&str) -> bool) -> String {
        let name = name.replace(is_unsafe, "_");
        let dot = name.rfind('.').filter(|dot| *dot > 0 && (2..=EXTENSION_BYTES).contains(&(name.len() - dot)));
        let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
        let stem = &stem[..stem.floor_char_boundary(STEM_BYTES)];
        loop {
            self.substitutes += 1;
            let candidate = format!("{stem}~{}{extension}", self.substitutes);
            if !exists(&candidate) && self.take(&candidate, EntryKind::File) {
                return candidate;
            }
        }
    }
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
