//! The rules of `volume` that write. Names are short and in capitals, which every format can hold.

use usbstack_storage::{Attributes, Entry, EntryKind, Payload, Times};

use super::reading::Read;
use super::volume::File;
use super::{OpenVolume, pattern};
use crate::{Outcome, Stop, refused, require};

const FILE: &str = "CHECK.BIN";
/// The file has a gap of zeros between two pieces of this length, none of them whole blocks.
const PIECE: usize = 70_001;

fn contents() -> Vec<u8> {
    let data = pattern(2 * PIECE);
    [&data[..PIECE], &[0; PIECE], &data[PIECE..]].concat()
}

impl OpenVolume {
    fn must_hold(&self, entry: Entry, expected: &[u8]) -> Outcome {
        require!(
            entry.size == expected.len() as u64,
            "{} has {} bytes, and not {}",
            entry.name,
            entry.size,
            expected.len()
        );
        Read::plain(&File { volume: &self.volume, path: entry.name.clone(), entry }).must_give(0, expected).map(drop)
    }

    pub(super) fn write_file(&self) -> Outcome {
        let (volume, contents) = (&self.volume, contents());
        let file = volume.create(self.info.root, FILE, EntryKind::File, Times::default())?.id;
        volume.write(file, 0, &Payload::Bytes(contents[..PIECE].into()))?;
        volume.write(file, 2 * PIECE as u64, &Payload::copy_of(&contents[2 * PIECE..]))?;
        Ok(volume.flush()?)
    }

    pub(super) fn verify_file(&self) -> Outcome {
        self.must_hold(self.volume.lookup(self.info.root, FILE).map_err(|error| error.context(FILE))?, &contents())
    }

    /// Changes and removes the file of [`write_file`](Self::write_file).
    pub(super) fn edits(&self) -> Outcome {
        let (volume, root, times) = (&self.volume, self.info.root, Times::default());
        refused("creating a name that is taken", volume.create(root, FILE, EntryKind::File, times), &["exists"])?;
        let (file, mut expected) = (volume.lookup(root, FILE)?.id, contents());
        for size in [1000, 9000] {
            volume.set_size(file, size as u64)?;
            expected.resize(size, 0);
            self.must_hold(volume.stat(file)?, &expected)?;
        }
        volume.write(file, 10, &Payload::Zeros(20))?;
        expected[10..30].fill(0);
        refused("a write at the largest offset", volume.write(file, u64::MAX, &Payload::Zeros(2)), &[])?;

        let folder = match volume.create(root, "CHECK", EntryKind::Directory, times).map_err(Stop::from) {
            // A format may have no folders.
            Err(Stop::Failed { kind, .. }) if kind == "unsupported" => root,
            created => created?.id,
        };
        let other = volume.create(folder, "OTHER.BIN", EntryKind::File, times)?;
        self.must_hold(other, &[])?;
        refused("renaming onto a name that is taken", volume.rename(file, folder, "OTHER.BIN", false), &["exists"])?;
        let moved = volume.rename(file, folder, "OTHER.BIN", true)?.id;
        refused("`lookup` of a name after its renaming", volume.lookup(root, FILE), &["not-found"])?;
        self.must_hold(volume.lookup(folder, "OTHER.BIN")?, &expected)?;
        if folder != root {
            refused("removing a folder that holds a file", volume.remove(folder), &["not-empty"])?;
        }
        volume.remove(moved)?;
        refused("`lookup` of a name after its removal", volume.lookup(folder, "OTHER.BIN"), &["not-found"])?;
        Ok(volume.flush()?)
    }

    pub(super) fn refuses_writes(&self) -> Outcome {
        let (volume, root, times, kinds) = (&self.volume, self.info.root, Times::default(), &["read-only"]);
        refused("`create`", volume.create(root, FILE, EntryKind::File, times), kinds)?;
        let Some(Entry { id, .. }) = self.any_file()? else { return Ok(()) };
        refused("`write`", volume.write(id, 0, &Payload::Zeros(1)), kinds)?;
        refused("`set-size`", volume.set_size(id, 1), kinds)?;
        refused("`set-times`", volume.set_times(id, times), kinds)?;
        refused("`set-attributes`", volume.set_attributes(id, Attributes::HIDDEN), kinds)?;
        refused("`rename`", volume.rename(id, root, FILE, false), kinds)?;
        refused("`remove`", volume.remove(id), kinds)
    }
}
