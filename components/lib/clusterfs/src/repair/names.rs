//! Names that are invalid or taken.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hasher};

use usbstack_storage::{Disk, Result};

use super::{Folder, Kind, Mend, Mender, Piece, changed};
use crate::name::{MAX_LENGTH, forbidden};
use crate::{Record, Slot, UpCase};

const DOT: u16 = b'.' as u16;
const STAND_IN: u16 = b'_' as u16;
/// What follows a later dot than this is no extension.
const MAX_EXTENSION: usize = 16;

/// The names and short names in one folder.
#[derive(Default)]
pub struct Names {
    hashes: BTreeSet<u64>,
    /// The last number that was added to a name. Going on from it keeps many equal names from being quadratic.
    number: u32,
}

fn hash(units: impl Iterator<Item = u16>) -> u64 {
    let mut hasher = DefaultHasher::new();
    units.for_each(|unit| hasher.write_u16(unit));
    hasher.finish()
}

/// The nearest name that is valid. One that ends with a dot or a space is, though we would not write it.
fn valid(name: &[u16]) -> Vec<u16> {
    let length = name.iter().rposition(|&unit| unit != 0).map_or(0, |last| last + 1).min(MAX_LENGTH);
    match &name[..length] {
        [] | [DOT] | [DOT, DOT] => vec![STAND_IN; length.max(1)],
        name => name
            .iter()
            .map(|&unit| if u8::try_from(unit).is_ok_and(|byte| forbidden(byte.into())) { STAND_IN } else { unit })
            .collect(),
    }
}

/// `photo.jpg` as `photo~1.jpg`.
fn numbered(name: &[u16], number: u32) -> Vec<u16> {
    let dot = name.iter().rposition(|&unit| unit == DOT).filter(|&dot| dot > 0 && name.len() - dot <= MAX_EXTENSION);
    let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
    let tail: Vec<_> = format!("~{number}").encode_utf16().chain(extension.iter().copied()).collect();
    [&stem[..stem.len().min(MAX_LENGTH - tail.len())], &tail].concat()
}

impl Names {
    /// Takes an entry's name and its short name, and gives whether each was valid and free.
    pub fn admit<F: Mend>(&mut self, set: &[Slot], record: &Record, up_case: &UpCase) -> [bool; 2] {
        let name = hash(up_case.fold(&record.name));
        let short = F::short_name(set).map(|(short, is_valid)| is_valid.then(|| hash(short.into_iter())));
        if let (Some(Some(short)), None) = (short, &record.alias) {
            // Its case depends on a code page, which is unknown.
            return [self.hashes.insert(short); 2];
        }
        let keeps_name = valid(&record.name) == record.name && self.hashes.insert(name);
        let is_free = |short| keeps_name && short == name || self.hashes.insert(short);
        [keeps_name, short.is_none_or(|short| short.is_some_and(is_free))]
    }

    pub fn has(&self, name: &[u16], up_case: &UpCase) -> bool {
        self.hashes.contains(&hash(up_case.fold(name)))
    }

    /// The set with a new short name and, unless it `keeps_name`, a new name. Both are then taken.
    pub fn rename<F: Mend>(
        &mut self,
        set: &[Slot],
        record: &Record,
        keeps_name: bool,
        up_case: &UpCase,
    ) -> Result<Vec<Slot>> {
        let wanted = valid(&record.name);
        let mut name = wanted.clone();
        while !keeps_name && self.has(&name, up_case) {
            self.number += 1;
            name = numbered(&wanted, self.number);
        }
        let alias = F::aliases(&name).find(|alias| !self.has(alias, up_case));
        self.hashes.extend(alias.iter().chain([&name]).map(|name| hash(up_case.fold(name))));
        F::renamed(set, &name, alias.as_deref(), up_case)
    }
}

impl<D: Disk, F: Mend> Mender<D, F> {
    /// Rewrites a set that has a flaw, or that may not keep its name or its short name.
    pub(super) fn mend_set(
        &mut self,
        folder: &mut Folder,
        index: u32,
        keeps: [bool; 2],
        names: &mut Names,
    ) -> Result<()> {
        let (found, Piece::Entry(record)) = self.piece(folder, index)? else { return Err(changed()) };
        let (mut set, polish) = F::polished(&found.set, &record, &self.up_case);
        let is_valid = valid(&record.name) == record.name && F::short_name(&set).is_none_or(|(_, is_valid)| is_valid);
        let (kind, why) = if is_valid { (Kind::DuplicateName, "taken") } else { (Kind::InvalidName, "invalid") };
        if keeps != [true; 2] {
            set = names.rename::<F>(&set, &record, keeps[0], &self.up_case)?;
        }
        let (kind, fault, done) = match (keeps, polish) {
            ([false, _], _) => {
                let name = String::from_utf16_lossy(&self.record_of(&set)?.name);
                (kind, format!("its name was {why}"), format!("it is now \"{name}\""))
            }
            ([true, false], _) => (kind, format!("its short name was {why}"), "it has a new one".into()),
            (_, Some(polish)) if polish.kind == Kind::HalfDoneMove => {
                (polish.kind, polish.message.into(), "it stays here".into())
            }
            (_, Some(polish)) => (polish.kind, polish.message.into(), "that is corrected".into()),
            (_, None) => return Ok(()),
        };
        let replaced = self.replace(folder, &found, &set);
        self.log_outcome(kind, &folder.path_of(&record.name), &fault, replaced.map(|()| done))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn through(change: impl Fn(&[u16]) -> Vec<u16>, name: &str) -> String {
        String::from_utf16(&change(&name.encode_utf16().collect::<Vec<_>>())).unwrap()
    }

    #[test]
    fn a_new_name_stays_close_to_the_old() {
        let names = ["a:b\n", "..", "", "é.\0\0", "..."];
        assert_eq!(names.map(|name| through(valid, name)), ["a_b_", "__", "_", "é.", "..."]);
        let second = |name: &str| through(|name| numbered(name, 2), name);
        assert_eq!(["a.tar.gz", ".profile"].map(second), ["a.tar~2.gz", ".profile~2"]);
        assert_eq!(second(&format!("{}.jpg", "x".repeat(251))), format!("{}~2.jpg", "x".repeat(249)));
    }
}
