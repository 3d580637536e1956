//! The rules of `volume`, but for those that write.

use std::collections::HashSet;

use usbstack_storage::types::Chunk;
use usbstack_storage::{Entry, EntryKind, FileRange, Form, FormatOptions, Result, VolumeInfo};

use super::walk::Found;
use super::{BRIEF, Extent, Readable, Subject, Survey, THOROUGH, check_disk_info, options};
use crate::bindings::usbstack::storage::volume;
use crate::{Name, Outcome, Trial, refused, require};

pub struct OpenVolume {
    pub(super) volume: volume::FileSystem,
    pub(super) info: VolumeInfo,
}

pub(super) struct File<'a> {
    pub volume: &'a volume::FileSystem,
    pub path: String,
    pub entry: Entry,
}

impl Readable for File<'_> {
    fn name(&self) -> String {
        self.path.clone()
    }

    fn size(&self) -> u64 {
        self.entry.size
    }

    fn read(&self, offset: u64, length: u32, form: Form, hints: &[(u64, u32)]) -> Result<Chunk> {
        // Where the offset is wild, so is the file.
        let file = |offset| if offset == u64::MAX { u64::MAX } else { self.entry.id };
        let hints = hints.iter().map(|&(offset, length)| FileRange { file: file(offset), offset, length });
        self.volume.read(self.entry.id, offset, length, form, &Vec::from_iter(hints))
    }
}

impl Subject for OpenVolume {
    fn open(trial: &Trial, write: bool) -> Outcome<Self> {
        let volume = volume::open(trial.selector(), options(write))?;
        Ok(Self { info: volume.info(), volume })
    }

    fn survey(&self, extent: Extent) -> Outcome<Survey<'_>> {
        let mut walk = self.walk(extent.entries)?;
        let facts =
            walk.found.iter().map(|Found { path, entry, .. }| format!("{path} has {} bytes", entry.size)).collect();
        walk.found.retain(|found| found.entry.kind == EntryKind::File);
        walk.found.sort_by(|one, other| (other.entry.size, &other.path).cmp(&(one.entry.size, &one.path)));
        // From the largest to the smallest, in even steps.
        let (last, steps) = (walk.found.len().saturating_sub(1), extent.files - 1);
        let sampled = walk
            .found
            .into_iter()
            .enumerate()
            .filter(|(index, _)| (0..=steps).any(|step| step * last / steps == *index));
        let readables =
            sampled.map(|(_, Found { path, entry, .. })| Box::new(File { volume: &self.volume, path, entry }) as _);
        Ok(Survey { facts, skipped: walk.skipped, readables: readables.collect() })
    }

    fn change(&self) -> Outcome {
        self.write_file()
    }

    fn verify_change(&self) -> Outcome {
        self.verify_file()
    }

    fn check_own(trial: &Trial) -> Outcome {
        let open = |write| Self::open(trial, write);
        match trial.rule {
            Name::Open => open(false)?.description(),
            Name::NotMine => {
                let (format, label) = ("no-such-format".into(), String::new());
                let options = FormatOptions { format, label, serial: 1, cluster_size: None, max_transfer: None };
                refused("formatting as no-such-format", volume::format(trial.selector(), &options), &["unrecognized"])
            }
            Name::Cursors => open(false)?.cursors(),
            Name::Entries => open(false)?.entries(),
            Name::Ids => open(false)?.ids(),
            Name::BadArguments => open(false)?.bad_arguments(),
            Name::ReadOnly => open(false)?.refuses_writes(),
            Name::Writes => open(true)?.edits(),
            _ => Ok(()),
        }
    }
}

impl OpenVolume {
    fn description(&self) -> Outcome {
        let VolumeInfo { disk, format, root, capacity, .. } = &self.info;
        check_disk_info(disk)?;
        require!(!format.is_empty(), "its format has no name");
        let entry = self.volume.stat(*root)?;
        require!((entry.id, entry.kind) == (*root, EntryKind::Directory), "`stat` of the root gave {entry:?}");
        let free = self.volume.free_space()?;
        require!(free <= *capacity, "it has {free} bytes free, of {capacity}");
        Ok(())
    }

    fn cursors(&self) -> Outcome {
        // Backwards, so that a driver which only remembers its place is found out.
        for (folder, cursor, ids) in self.walk(THOROUGH.entries)?.pages.into_iter().rev() {
            let again = self.volume.list_folder(folder, cursor)?.entries;
            require!(
                again.iter().map(|entry| entry.id).eq(ids),
                "the cursor {cursor} of folder {folder} gave another page the second time"
            );
        }
        Ok(())
    }

    fn entries(&self) -> Outcome {
        let (walk, mut names) = (self.walk(THOROUGH.entries)?, HashSet::new());
        require!(walk.fault.is_none(), "{}", walk.fault.unwrap_or_default());
        require!(walk.repeated.is_none(), "the folder {} has the id of another", walk.repeated.unwrap_or_default());
        for Found { folder, path, entry: Entry { name, kind, size, .. } } in &walk.found {
            require!(name != "." && name != "..", "it lists {path}");
            require!(*kind == EntryKind::File || *size == 0, "the folder {path} has the size {size}");
            require!(names.insert((folder, name)) || is_lossy(name), "it lists {path} twice");
        }
        Ok(())
    }

    fn ids(&self) -> Outcome {
        let gist = |entry: &Entry| (entry.id, entry.kind, entry.size);
        for Found { folder, path, entry } in self.walk(THOROUGH.entries)?.found {
            let stated = self.volume.stat(entry.id).map_err(|error| error.context(format!("`stat` of {path}")))?;
            require!(
                gist(&stated) == gist(&entry),
                "{path} is listed as {:?}, but `stat` gave {:?}",
                gist(&entry),
                gist(&stated)
            );
            if !is_lossy(&entry.name) {
                let found = self
                    .volume
                    .lookup(folder, &entry.name)
                    .map_err(|error| error.context(format!("`lookup` of {path}")))?;
                require!(
                    gist(&found) == gist(&entry),
                    "{path} is listed as {:?}, but `lookup` gave {:?}",
                    gist(&entry),
                    gist(&found)
                );
            }
        }
        refused("`lookup` of a missing name", self.volume.lookup(self.info.root, "NOSUCH.CHK"), &["not-found"])
    }

    /// The first one in the listing.
    pub(super) fn any_file(&self) -> Outcome<Option<Entry>> {
        Ok(self
            .walk(BRIEF.entries)?
            .found
            .into_iter()
            .map(|found| found.entry)
            .find(|entry| entry.kind == EntryKind::File))
    }

    fn bad_arguments(&self) -> Outcome {
        let (volume, root) = (&self.volume, self.info.root);
        refused("reading the root", volume.read(root, 0, 1, Form::Lines, &[]), &["is-a-directory"])?;
        let file = self.any_file()?.map(|file| file.id);
        if let Some(file) = file {
            refused("listing a file", volume.list_folder(file, 0), &["not-a-directory"])?;
            refused("`lookup` in a file", volume.lookup(file, "a"), &["not-a-directory", "not-found"])?;
        }
        for name in ["", "no/such", "no\0such", &"n".repeat(70_000)] {
            refused(&format!("`lookup` of {:?}", &name[..name.len().min(9)]), volume.lookup(root, name), &[])?;
        }
        // Any number may happen to be an id or a cursor, so these need only return.
        let known = [root].into_iter().chain(file);
        crate::announce("with ids and cursors that it never gave");
        let near = known.flat_map(|id| (0..u64::BITS).map(move |bit| id ^ (1 << bit)));
        for number in near.chain([0, u64::MAX]) {
            _ = (volume.stat(number), volume.lookup(number, "a"), volume.read(number, 0, 512, Form::Lines, &[]));
            _ = (volume.list_folder(number, 0), volume.list_folder(root, number));
        }
        self.description()
    }
}

/// Such a name cannot be looked up, and two of them may look alike.
fn is_lossy(name: &str) -> bool {
    name.contains(char::REPLACEMENT_CHARACTER)
}
