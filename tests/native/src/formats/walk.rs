//! Reading all that a driver finds on a disk. A panic, or a read outside the disk, is a bug in the driver.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use usbstack_crypt::Keys;
use usbstack_derivation::{Derivation, Method};
use usbstack_storage::{
    Block, Disk, Entry, EntryKind, ErrorKind, Extent, FileRange, FileSystem, Form, OpenOptions, Result, Selector,
    Volume,
};

use super::Format;

/// Cross-links can make a small image hold any number of entries and bytes.
const MAX_ENTRIES: usize = 200;
const MAX_READS_PER_FILE: usize = 24;
const READ_SIZE: u32 = 16 << 10;
const MAX_STEPS: u64 = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reached {
    Refused,
    Partly,
    Whole,
}

/// As the command's allowance, but far smaller. Of BitLocker's slow derivations, only the first few are made.
pub fn derive_once(derivation: &Derivation) -> Result<Vec<u8>> {
    thread_local!(static KNOWN: RefCell<HashMap<String, Vec<u8>>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| match known.get(&derivation.to_setting()) {
        Some(key) => Ok(key.clone()),
        None if derivation.steps() > MAX_STEPS && (derivation.method != Method::BitLocker || known.len() >= 16) => {
            Err(ErrorKind::Limit.because("too slow"))
        }
        None if derivation.memory() > 1 << 20 => Err(ErrorKind::Limit.because("too large")),
        None => {
            let key = derivation.run().map_err(|cause| ErrorKind::Damaged.because(cause))?;
            Ok(known.entry(derivation.to_setting()).or_insert(key).clone())
        }
    })
}

#[derive(Default)]
struct Faults(usize);

impl Faults {
    fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        result
            .inspect_err(|error| assert_ne!(error.kind, ErrorKind::InvalidArgument, "{error}"))
            .inspect_err(|_| self.0 += 1)
            .ok()
    }
}

pub fn walk<B: Block + Clone>(format: Format, disk: &B, key: &[u8]) -> Reached {
    walk_in(Form::Held, format, disk, key)
}

/// As [`walk`], with files read in `form`.
pub fn walk_in<B: Block + Clone>(form: Form, format: Format, disk: &B, key: &[u8]) -> Reached {
    let (disk, keys, mut faults) =
        (disk.clone(), Keys { secret: Some(key.into()), derive: derive_once }, Faults::default());
    let opened = match format {
        Format::Ntfs => files(&usbstack_ntfs::Ntfs(disk), form, &mut faults),
        Format::Ext => files(&usbstack_ext::Ext(disk), form, &mut faults),
        Format::Iso9660 => files(&usbstack_iso9660::Iso9660(disk), form, &mut faults),
        Format::Udf => files(&usbstack_udf::Udf(disk), form, &mut faults),
        Format::Luks => sectors(&usbstack_luks::layer(disk, keys), &mut faults),
        Format::BitLocker => sectors(&usbstack_bitlocker::layer(disk, keys), &mut faults),
    };
    opened.map_or(Reached::Refused, |()| if faults.0 > 0 { Reached::Partly } else { Reached::Whole })
}

fn sectors(layer: &impl Block, faults: &mut Faults) -> Option<()> {
    let info = faults.note(layer.list_disks(Selector::default()))?.remove(0);
    let mut disk = layer.open(info.id, OpenOptions::default()).unwrap();
    for offset in [0, 511, 8000, info.size / 2, info.size - 1].into_iter().filter(|offset| *offset < info.size) {
        let (length, hint) = ((info.size - offset).min(1500) as u32, Extent { offset: u64::MAX - 1, length: u32::MAX });
        let data = faults.note(disk.read_data(offset, length, Form::Held, &[hint, Extent { offset, ..hint }]));
        assert!(data.is_none_or(|data| !data.is_empty()));
    }
    Some(())
}

fn files(driver: &impl Volume, form: Form, faults: &mut Faults) -> Option<()> {
    let mut fs = faults.note(driver.open(Selector::default(), OpenOptions::default()))?;
    assert!(faults.note(fs.free_space()).is_none_or(|free| free <= fs.info().capacity));
    let (mut left, mut seen, mut pages) = (MAX_ENTRIES, HashSet::new(), vec![(fs.info().root, 0)]);
    while let Some((folder, cursor)) = pages.pop().filter(|_| left > 0) {
        let Some(page) = faults.note(fs.list_folder(folder, cursor)) else { continue };
        page.skipped.into_iter().for_each(|reason| _ = faults.note::<()>(Err(reason)));
        pages.extend(page.next.inspect(|next| assert!(*next > cursor)).map(|next| (folder, next)));
        let hints = Vec::from_iter(page.entries.iter().take(8).map(|it| FileRange {
            file: it.id,
            offset: 0,
            length: u32::MAX,
        }));
        for entry in page.entries.iter().take(left) {
            left -= 1;
            faults.note(fs.lookup(folder, &entry.name));
            match entry.kind {
                EntryKind::Directory => pages.extend(seen.insert(entry.id).then_some((entry.id, 0))),
                EntryKind::File => {
                    assert_eq!(fs.stat(entry.id).as_ref(), Ok(entry));
                    read(&mut fs, entry, form, &hints, faults);
                }
            }
            let streams =
                faults.note(fs.details(&[entry.id])).into_iter().flatten().flat_map(|details| details.streams);
            streams.for_each(|stream| read(&mut fs, &stream, form, &[], faults));
        }
    }
    Some(())
}

fn read(fs: &mut impl FileSystem, file: &Entry, form: Form, hints: &[FileRange], faults: &mut Faults) {
    let mut start = 0;
    for turn in 0..MAX_READS_PER_FILE {
        let offset = if turn == 0 { file.size.saturating_sub(1) } else { start };
        let Some(chunk) = faults.note(fs.read(file.id, offset, READ_SIZE, form, hints)) else { return };
        assert!(u64::from(chunk.len()) <= (file.size - offset).min(READ_SIZE.into()), "{file:?} is too long");
        if chunk.is_empty() {
            return assert_eq!(offset, file.size, "{file:?} ended early");
        }
        start += if turn == 0 { 0 } else { chunk.len().into() };
    }
}
