use std::cell::RefCell;
use std::marker::PhantomData;

use self::bindings::exports::usbstack::storage::volume;
use crate::{
    Attributes, Entry, EntryId, EntryKind, FileRange, FileSystem, Form, FormatOptions, Listing, OpenOptions, Payload,
    Result, Selector, Singleton, Times, Volume, VolumeInfo, WasiTransfer, types,
};

#[allow(unsafe_code)]
pub mod bindings {
    bind!(
        "package usbstack:bindings; world volume-export { export usbstack:storage/volume@0.1.0; }",
        "usbstack:storage/volume@0.1.0",
        pub_export_macro: true,
        export_macro_name: "export_volume_side",
    );
}

/// Exports a [`Volume`](crate::Volume) as the component's `volume`: `export_volume!(Type = value)`.
#[macro_export]
macro_rules! export_volume {
    ($driver:ty = $new:expr) => {
        $crate::singleton!(VolumeDriver: $driver = $new);
        type VolumeExport = $crate::volume::export::Export<VolumeDriver>;
        $crate::volume::export::bindings::export_volume_side!(
            VolumeExport with_types_in $crate::volume::export::bindings
        );
    };
}

pub struct Export<S>(PhantomData<S>);

pub struct ExportedFileSystem<F>(RefCell<F>);

impl<S: Singleton<Driver: Volume<FileSystem: FileSystem<Transfer = WasiTransfer>>>> volume::Guest for Export<S> {
    type FileSystem = ExportedFileSystem<<S::Driver as Volume>::FileSystem>;

    fn open(selector: Selector, options: OpenOptions) -> Result<volume::FileSystem> {
        let opened = S::with(|driver| driver.open(selector, options))?;
        Ok(volume::FileSystem::new(ExportedFileSystem(RefCell::new(opened))))
    }

    fn format(selector: Selector, options: FormatOptions) -> Result<()> {
        S::with(|driver| driver.format(selector, &options))
    }
}

impl<F: FileSystem<Transfer = WasiTransfer> + 'static> volume::GuestFileSystem for ExportedFileSystem<F> {
    fn info(&self) -> VolumeInfo {
        self.0.borrow().info()
    }

    fn free_space(&self) -> Result<u64> {
        self.0.borrow_mut().free_space()
    }

    fn lookup(&self, folder: EntryId, name: String) -> Result<Entry> {
        self.0.borrow_mut().lookup(folder, &name)
    }

    fn stat(&self, id: EntryId) -> Result<Entry> {
        self.0.borrow_mut().stat(id)
    }

    fn list_folder(&self, folder: EntryId, cursor: u64) -> Result<Listing> {
        self.0.borrow_mut().list_folder(folder, cursor)
    }

    fn read(&self, file: EntryId, offset: u64, length: u32, form: Form, next: Vec<FileRange>) -> Result<types::Chunk> {
        Ok(self.0.borrow_mut().read(file, offset, length, form, &next)?.into_wire(form))
    }

    fn create(&self, folder: EntryId, name: String, kind: EntryKind, times: Times) -> Result<Entry> {
        self.0.borrow_mut().create(folder, &name, kind, times)
    }

    fn write(&self, file: EntryId, offset: u64, data: Payload) -> Result<()> {
        data.checked()?;
        self.0.borrow_mut().write_owned(file, offset, data)
    }

    fn set_size(&self, file: EntryId, size: u64) -> Result<()> {
        self.0.borrow_mut().set_size(file, size)
    }

    fn set_times(&self, id: EntryId, times: Times) -> Result<()> {
        self.0.borrow_mut().set_times(id, times)
    }

    fn set_attributes(&self, id: EntryId, attributes: Attributes) -> Result<()> {
        self.0.borrow_mut().set_attributes(id, attributes)
    }

    fn rename(&self, id: EntryId, folder: EntryId, name: String, replace: bool) -> Result<Entry> {
        self.0.borrow_mut().rename(id, folder, &name, replace)
    }

    fn remove(&self, id: EntryId) -> Result<()> {
        self.0.borrow_mut().remove(id)
    }

    fn flush(&self) -> Result<()> {
        self.0.borrow_mut().flush()
    }
}
