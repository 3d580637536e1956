//! Lists or reads whatever a volume holds, and sums it up so that two runs can be compared.

use std::cell::RefCell;
use std::collections::HashSet;
use std::hash::Hasher;

use twox_hash::XxHash64;
use usbstack_files::Reader;
use usbstack_storage::{Entry, EntryId, EntryKind, ErrorKind, FileSystem, Form, Result};

use crate::content::scramble;
use crate::{Check, Done};

const MAX_DEPTH: usize = 256;
const PAGE: u64 = 4096;

struct Walk<F> {
    volume: RefCell<F>,
    reader: Reader,
    /// `None` only lists.
    check: Option<Check>,
    entered: HashSet<EntryId>,
    done: Done,
    digest: u64,
}

/// The digest covers names, sizes and what `check` says of the data. It does not depend on the order of a listing,
/// or on how reads are cut.
pub fn walk(volume: impl FileSystem, form: Form, check: Option<Check>) -> Result<(Done, u64)> {
    let (root, reader, (entered, done, digest)) = (volume.info().root, Reader::new(form, |_| {}), Default::default());
    let mut walk = Walk { volume: volume.into(), reader, check, entered, done, digest };
    walk.folder(root, 0).map(|()| (walk.done, walk.digest))
}

impl<F: FileSystem> Walk<F> {
    fn folder(&mut self, folder: EntryId, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH || !self.entered.insert(folder) {
            return Err(ErrorKind::Limit.because(format!("the folders loop, or are more than {MAX_DEPTH} deep")));
        }
        let (entries, skipped) = self.reader.enter(&self.volume, folder)?;
        skipped.into_iter().next().map_or(Ok(()), Err)?;
        entries.iter().try_for_each(|entry| match entry.kind {
            EntryKind::Directory => self.folder(entry.id, depth + 1),
            EntryKind::File => self.file(entry).map_err(|error| error.context(&entry.name)),
        })
    }

    fn file(&mut self, file: &Entry) -> Result<()> {
        let (mut sum, mut offset) = (XxHash64::oneshot(file.size, file.name.as_bytes()), 0_u64);
        match self.check {
            None => {}
            Some(Check::EachPage) => self.reader.read(&self.volume, file, |bytes| {
                let firsts =
                    bytes.iter().skip((offset.next_multiple_of(PAGE) - offset) as usize).step_by(PAGE as usize);
                (sum, offset) =
                    (firsts.fold(sum, |sum, byte| scramble(sum ^ u64::from(*byte))), offset + bytes.len() as u64);
                Ok(())
            })?,
            Some(Check::EveryByte) => {
                let mut hasher = XxHash64::with_seed(sum);
                self.reader.read(&self.volume, file, |bytes| {
                    hasher.write(bytes);
                    Ok(())
                })?;
                sum = hasher.finish();
            }
        }
        self.digest = self.digest.wrapping_add(sum);
        self.done.add(file.size);
        Ok(())
    }
}
