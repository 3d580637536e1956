//! exFAT, with one flaw or none.

#![no_main]

#[path = "../flaw.rs"]
mod flaw;

use flaw::has;
use usbstack_exfat::Exfat;
use usbstack_storage::*;

type Sound = Exfat<ImportedBlock>;

struct Flawed<T>(T);

fn empty() -> Chunk<WasiTransfer> {
    Chunk::Bytes(Vec::new())
}

impl Volume for Flawed<Sound> {
    type FileSystem = Flawed<<Sound as Volume>::FileSystem>;

    fn open(&self, selector: Selector, options: OpenOptions) -> Result<Self::FileSystem> {
        usbstack_log::to_host();
        match self.0.open(selector, OpenOptions { write: options.write || has("always-writable"), ..options }) {
            Err(error) if has("claims-any-disk") => Err(ErrorKind::Damaged.because(error.message)),
            Err(error) if has("panics-on-damage") && error.kind == ErrorKind::Damaged => panic!("{error}"),
            opened => opened.map(Flawed),
        }
    }

    fn format(&self, selector: Selector, options: &FormatOptions) -> Result<()> {
        self.0.format(selector, options)
    }
}

macro_rules! sound {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $($argument: $type),*) -> Result<$result> {
            self.0.$name($($argument),*)
        }
    )*};
}

impl<F: FileSystem<Transfer = WasiTransfer>> FileSystem for Flawed<F> {
    type Transfer = WasiTransfer;

    fn info(&self) -> VolumeInfo {
        self.0.info()
    }

    fn stat(&mut self, id: EntryId) -> Result<Entry> {
        let entry = self.0.stat(id);
        assert!(entry.is_ok() || !has("panics-on-bad-id"), "no such id");
        entry.map(|entry| Entry { size: entry.size + u64::from(has("stat-disagrees")), ..entry })
    }

    fn list_folder(&mut self, folder: EntryId, cursor: u64) -> Result<Listing> {
        let mut page = match self.0.list_folder(folder, cursor) {
            Err(error) if has("hides-listing-errors") && error.kind != ErrorKind::NotADirectory => {
                Listing { entries: Vec::new(), skipped: Vec::new(), next: None }
            }
            page => page?,
        };
        page.next = page.next.or(has("cursor-stands-still").then_some(cursor));
        page.entries.extend(page.entries.first().filter(|_| has("lists-twice")).cloned());
        page.skipped.extend(has("sees-damage").then(|| ErrorKind::Damaged.because("an entry is odd")));
        Ok(page)
    }

    fn read(
        &mut self,
        file: EntryId,
        offset: u64,
        length: u32,
        form: Form,
        next: &[FileRange],
    ) -> Result<Chunk<WasiTransfer>> {
        assert!(!has("panics-on-read"), "no read today");
        if has("refuses-bad-hints") && next.iter().any(|hint| hint.length == 0) {
            return Err(ErrorKind::InvalidArgument.because("an empty hint"));
        }
        let offset = if has("rounds-offsets") { offset / 512 * 512 } else { offset };
        let length = if has("overlong") { length.saturating_add(1) } else { length };
        let form = if has("held-unasked") { Form::Held } else { form };
        match self.0.read(file, offset, length, form, next) {
            Ok(chunk) if has("no-end") && chunk.is_empty() => Ok(Chunk::Zeros(length.min(1))),
            Ok(_) if has("ends-early") && offset >= 1 << 20 => Ok(empty()),
            Ok(Chunk::Held { length, .. }) if has("held-is-zeros") => Ok(Chunk::Zeros(length)),
            Ok(Chunk::Lines(packed)) if has("hollow-lines") => Ok(Chunk::Lines(Packed { lines: Vec::new(), ..packed })),
            Err(error) if has("zeros-for-errors") && error.kind != ErrorKind::IsADirectory => Ok(Chunk::Zeros(length)),
            Err(error) if has("reads-folders") && error.kind == ErrorKind::IsADirectory => Ok(empty()),
            chunk => chunk,
        }
    }

    fn write(&mut self, file: EntryId, offset: u64, data: &Payload) -> Result<()> {
        self.0.write(file, if has("misplaces-writes") && offset > 0 { offset - 1 } else { offset }, data)
    }

    fn flush(&mut self) -> Result<()> {
        if has("never-flushes") { Ok(()) } else { self.0.flush() }
    }

    sound! {
        free_space() -> u64;
        lookup(folder: EntryId, name: &str) -> Entry;
        create(folder: EntryId, name: &str, kind: EntryKind, times: Times) -> Entry;
        set_size(file: EntryId, size: u64) -> ();
        set_times(id: EntryId, times: Times) -> ();
        set_attributes(id: EntryId, attributes: Attributes) -> ();
        rename(id: EntryId, folder: EntryId, name: &str, replace: bool) -> Entry;
        remove(id: EntryId) -> ();
    }
}

export_volume!(Flawed<Sound> = Flawed(Exfat(ImportedBlock)));

#[allow(unsafe_code)]
#[used]
#[unsafe(link_section = "usbstack-driver")]
static DESCRIPTION: [u8; 87] =
    *b"name = 'example:flawed'\nkind = 'file-system'\nsignature = [{offset = 3, text = 'EXFAT'}]";
