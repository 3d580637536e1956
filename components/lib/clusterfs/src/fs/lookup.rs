//! Finding a name in a folder.
//!
//! The exact name wins, then the name in another case, then the name in another Unicode normal form: macOS stores
//! "ö" as "o" and an accent, while most keyboards give one character.

use unicode_normalization::UnicodeNormalization;
use usbstack_storage::{Disk, Entry, EntryId, ErrorKind, Result};

use super::ClusterFs;
use super::node::{Folder, Node};
use super::scan::{Found, Slots};
use crate::{Format, Record, UpCase};

/// Nothing below this has a second normal form.
const FIRST_COMPOSED: u16 = 0xC0;

pub fn may_have_other_form(name: &[u16]) -> bool {
    name.iter().any(|&unit| unit >= FIRST_COMPOSED)
}

/// The same for all cases and normal forms of a name. What is not Unicode becomes U+FFFD, as it is listed.
fn loose_form(up_case: &UpCase, name: &[u16]) -> Vec<u16> {
    let upper = String::from_utf16_lossy(&up_case.fold(name).collect::<Vec<_>>());
    upper.nfd().collect::<String>().encode_utf16().map(|unit| up_case.of(unit)).collect()
}

/// FNV-1a of the loose form.
pub fn hash(up_case: &UpCase, name: &[u16]) -> u32 {
    let step = |hash: u32, unit: u16| (hash ^ u32::from(unit)).wrapping_mul(0x0100_0193);
    const BASIS: u32 = 0x811C_9DC5;
    if up_case.fold(name).any(|unit| unit >= FIRST_COMPOSED) {
        loose_form(up_case, name).into_iter().fold(BASIS, step)
    } else {
        up_case.fold(name).fold(BASIS, step)
    }
}

pub fn names(record: &Record) -> impl Iterator<Item = &Vec<u16>> {
    [&record.name].into_iter().chain(&record.alias)
}

impl<D: Disk, F: Format> ClusterFs<D, F> {
    pub(super) fn look_up(&mut self, folder: EntryId, name: &str) -> Result<Entry> {
        let folder = self.folder(folder)?;
        let found = self.find(folder, &name.encode_utf16().collect::<Vec<_>>())?;
        Ok(found.ok_or_else(|| ErrorKind::NotFound.because("no such file or folder"))?.entry())
    }

    /// An entry that this writer named is not found by another normal form. A writer that names both forms, as in
    /// a copy of a Linux folder, means two files.
    pub(super) fn find(&mut self, folder: Folder, name: &[u16]) -> Result<Option<Node>> {
        if folder.slots() == 0 {
            return Ok(None);
        }
        let hash = hash(self.up_case()?, name);
        let (candidates, fault) = self.index(folder)?.candidates(hash);
        let (mut other_case, mut other_form) = (None, None);
        for slot in candidates {
            let Some(Found::Node(node)) = self.next(folder, &mut Slots::new(folder.stream, slot))? else { continue };
            if node.record.name == name {
                return Ok(Some(node));
            }
            let is_ours = self.named_here.contains(&node.id());
            let up_case = self.up_case()?;
            if names(&node.record).any(|other| up_case.fold(other).eq(up_case.fold(name))) {
                other_case.get_or_insert(node);
            } else if !is_ours && loose_form(up_case, &node.record.name) == loose_form(up_case, name) {
                other_form.get_or_insert(node);
            }
        }
        match (other_case.or(other_form), fault) {
            (None, Some(fault)) => Err(fault),
            (found, _) => Ok(found),
        }
    }
}
