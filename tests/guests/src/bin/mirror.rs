//! A file system that takes any disk, and whose files are named after what it can read of its settings.
//! The setting `fail` makes it `trap`, `refuse` or `loop` instead.

#![no_main]

use usbstack_storage::*;

struct Mirror(DiskInfo);

struct Driver;

fn names() -> Vec<String> {
    let read = |key| format!("{key}={}", usbstack_settings::get(key).unwrap_or_default());
    ["color", "skip", "key"].map(read).into()
}

fn entry(id: EntryId, name: String) -> Entry {
    let kind = if id == 0 { EntryKind::Directory } else { EntryKind::File };
    Entry { id, name, kind, size: 0, attributes: Attributes::empty(), times: Times::default() }
}

fn refuse<T>() -> Result<T> {
    Err(ErrorKind::ReadOnly.because("a mirror is read-only"))
}

impl Volume for Driver {
    type FileSystem = Mirror;

    fn open(&self, selector: Selector, _: OpenOptions) -> Result<Mirror> {
        match usbstack_settings::get("fail").as_deref() {
            Some("trap") => panic!(),
            Some("loop") => {
                let mut disk = ImportedBlock.open(ImportedBlock.list_disks(selector)?[0].id, OpenOptions::default())?;
                loop {
                    disk.read(0, 512, Form::Lines, &[])?;
                }
            }
            Some("refuse") => Err(ErrorKind::Unrecognized.because("this is no mirror")),
            _ => Ok(Mirror(ImportedBlock.list_disks(selector)?.remove(0))),
        }
    }

    fn format(&self, _: Selector, _: &FormatOptions) -> Result<()> {
        refuse()
    }
}

macro_rules! refused {
    ($($name:ident($($type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $(_: $type),*) -> Result<$result> {
            refuse()
        }
    )*};
}

impl FileSystem for Mirror {
    type Transfer = WasiTransfer;

    fn info(&self) -> VolumeInfo {
        let (disk, format, label) = (self.0.clone(), "mirror".into(), "\x1b[2J".into());
        VolumeInfo {
            disk,
            format,
            label,
            serial: 0,
            root: 0,
            cluster_size: 512,
            capacity: 0,
            max_file_size: 0,
            dirty: false,
        }
    }

    fn free_space(&mut self) -> Result<u64> {
        Ok(0)
    }

    fn stat(&mut self, id: EntryId) -> Result<Entry> {
        Ok(entry(id, String::new()))
    }

    fn list_folder(&mut self, _: EntryId, _: u64) -> Result<Listing> {
        let entries = (1..).zip(names()).map(|(id, name)| entry(id, name)).collect();
        Ok(Listing { entries, skipped: Vec::new(), next: None })
    }

    refused! {
        lookup(EntryId, &str) -> Entry;
        read(EntryId, u64, u32, Form, &[FileRange]) -> Chunk<WasiTransfer>;
        create(EntryId, &str, EntryKind, Times) -> Entry;
        write(EntryId, u64, &Payload) -> ();
        set_size(EntryId, u64) -> ();
        set_times(EntryId, Times) -> ();
        set_attributes(EntryId, Attributes) -> ();
        rename(EntryId, EntryId, &str, bool) -> Entry;
        remove(EntryId) -> ();
        flush() -> ();
    }
}

export_volume!(Driver = Driver);
