//! Reading files one after another, with the device kept busy.

use std::cell::RefCell;
use std::collections::VecDeque;

use usbstack_storage::{
    Chunk, Data, Entry, EntryId, EntryKind, Error, ErrorKind, FileRange, FileSystem, Form, MAX_FOLDER_ENTRIES,
    MAX_HINTS, Merged, Place, Result,
};

use crate::lookahead::{Listed, Lookahead};
use crate::report::ends_the_command;

/// What one read asks for, and one write carries.
pub const CHUNK: u32 = 1 << 20;
/// Enough for a transport that queues commands.
const HINTED_BYTES: u32 = 4 * CHUNK;
/// While reads are not being merged, more hints than this would only cost time.
const FEW_HINTS: usize = 16;

/// Reads the files of one depth-first walk, during which none of them may change.
pub struct Reader {
    form: Form,
    arrange: fn(&mut [Entry]),
    lookahead: Lookahead,
    batch: Option<Batch>,
    most_hints: usize,
}

/// A merged read, and the parts of files in it that are still to be taken.
struct Batch {
    data: Data,
    places: VecDeque<Place>,
}

impl Reader {
    /// `arrange` puts a folder's entries in the order of the walk.
    pub fn new(form: Form, arrange: fn(&mut [Entry])) -> Self {
        Self { form, arrange, lookahead: Lookahead::default(), batch: None, most_hints: MAX_HINTS }
    }

    /// The entries of the folder that the walk enters.
    pub fn enter(&mut self, volume: &RefCell<impl FileSystem>, folder: EntryId) -> Result<Listed> {
        self.lookahead.enter(folder, |folder| list_arranged(volume, folder, self.arrange))
    }

    /// Says which entries of the folder just entered will be read. A walk that calls this does so for each folder,
    /// and no later folder is listed ahead, since it is not yet known what is wanted there.
    pub fn select(&mut self, wanted: &[bool]) {
        self.lookahead.select(wanted);
    }

    /// Passes a file's bytes to `take`.
    pub fn read(
        &mut self,
        volume: &RefCell<impl FileSystem>,
        file: &Entry,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        if file.kind == EntryKind::Directory {
            return Err(ErrorKind::IsADirectory.because("is a folder"));
        }
        self.lookahead.reach(file.id);
        let mut offset = 0;
        while let Some(now) = ranges(file.id, file.size, offset).next() {
            let mut alone = None;
            if !self.batch.as_mut().is_some_and(|batch| batch.skip_to(now)) {
                let next = self.hints(volume, file, offset)?;
                alone = self.fetch(&mut *volume.borrow_mut(), now, &next)?;
            }
            let bytes = match &alone {
                Some(data) => data,
                None => self.batch.as_mut().and_then(|batch| batch.take(now)).ok_or_else(misplaced)?,
            };
            if bytes.is_empty() {
                return Err(ends_early(file, offset));
            }
            take(bytes)?;
            offset += bytes.len() as u64;
        }
        Ok(())
    }

    /// The rest of the file, and then the files that follow.
    fn hints(&mut self, volume: &RefCell<impl FileSystem>, file: &Entry, offset: u64) -> Result<Vec<FileRange>> {
        if file.size - offset <= (CHUNK + HINTED_BYTES).into() {
            self.lookahead.list_ahead(self.most_hints, |folder| list_arranged(volume, folder, self.arrange))?;
        }
        let later = self.lookahead.files(2 * self.most_hints).flat_map(|(file, size)| ranges(file, size, 0));
        let mut hinted = 0;
        let within_budget = |range: &FileRange| {
            hinted += range.length;
            hinted - range.length < HINTED_BYTES
        };
        Ok(ranges(file.id, file.size, offset)
            .skip(1)
            .chain(later)
            .take(self.most_hints)
            .take_while(within_budget)
            .collect())
    }

    /// `None` if the bytes came in a new batch.
    fn fetch(&mut self, volume: &mut impl FileSystem, now: FileRange, next: &[FileRange]) -> Result<Option<Data>> {
        // Its memory can then take the new bytes, while the processor's cache still has it.
        self.batch.take_if(|batch| batch.places.is_empty());
        self.most_hints = FEW_HINTS;
        if now.length < CHUNK && !next.is_empty() {
            let Merged { chunk, places } = volume.read_merged(now, self.form, next)?;
            // Bytes where a handle was asked for may be from a merged read that the driver keeps.
            if !places.is_empty() || self.form == Form::Held && !matches!(chunk, Chunk::Held { .. }) {
                self.most_hints = MAX_HINTS;
            }
            match chunk.into_data()? {
                Some(data) if places.is_empty() => return Ok(Some(data)),
                Some(data) => {
                    self.batch = Some(Batch { data, places: places.into() });
                    return Ok(None);
                }
                None => {}
            }
        }
        volume.read_data(now.file, now.offset, now.length, self.form, next).map(Some)
    }
}

impl Batch {
    /// Whether it has the start of `range`.
    fn skip_to(&mut self, range: FileRange) -> bool {
        let found = self.places.iter().position(|place| starts(place, range));
        found.map(|passed| drop(self.places.drain(..passed))).is_some()
    }

    /// The bytes at the next place, if they are the start of `range`.
    fn take(&mut self, range: FileRange) -> Option<&[u8]> {
        let place = self.places.pop_front().filter(|place| starts(place, range) && place.length <= range.length)?;
        self.data.get(place.skip as usize..)?.get(..place.length as usize)
    }
}

fn starts(place: &Place, range: FileRange) -> bool {
    (place.file, place.offset) == (range.file, range.offset)
}

fn misplaced() -> Error {
    ErrorKind::Protocol.because("a driver merged reads, and gave a wrong place for one")
}

/// Passes a file's bytes to `take`, keeping the device busy with its rest and then with the `later` files.
pub fn stream_file<F: FileSystem>(
    volume: &RefCell<F>,
    file: &Entry,
    later: &[Entry],
    form: Form,
    take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut reader = Reader::new(form, |_| {});
    let files = later.iter().take(MAX_HINTS).filter(|entry| entry.kind == EntryKind::File).cloned().collect();
    reader.lookahead.enter(file.id, |_| Ok((files, Vec::new())))?;
    reader.read(volume, file, take)
}

pub fn ends_early(file: &Entry, offset: u64) -> Error {
    ErrorKind::Damaged.because(format!("it ends at byte {offset} of {}", file.size))
}

fn ranges(file: EntryId, size: u64, from: u64) -> impl Iterator<Item = FileRange> {
    let starts = std::iter::successors(Some(from), |offset| offset.checked_add(CHUNK.into()));
    let range = move |offset: u64| FileRange { file, offset, length: (size - offset).min(CHUNK.into()) as u32 };
    starts.take_while(move |offset| *offset < size).map(range)
}

fn list_arranged(volume: &RefCell<impl FileSystem>, folder: EntryId, arrange: fn(&mut [Entry])) -> Result<Listed> {
    let mut listed = list(volume, folder)?;
    arrange(&mut listed.0);
    Ok(listed)
}

/// Every entry that can be read, in the volume's order, and why others cannot.
pub fn list(volume: &RefCell<impl FileSystem>, folder: EntryId) -> Result<Listed> {
    let (mut entries, mut skipped, mut cursor) = (Vec::new(), Vec::new(), Some(0));
    while let Some(at) = cursor.take() {
        match volume.borrow_mut().list_folder(folder, at) {
            Ok(page)
                if page.next.is_some_and(|next| next <= at) || entries.len() + skipped.len() > MAX_FOLDER_ENTRIES =>
            {
                skipped.push(ErrorKind::Damaged.because("the folder's listing does not end"));
            }
            Ok(page) => {
                entries.extend(page.entries);
                skipped.extend(page.skipped);
                cursor = page.next;
            }
            Err(error) if ends_the_command(&error) => return Err(error),
            Err(error) => skipped.push(error),
        }
    }
    Ok((entries, skipped))
}
