use std::cell::RefCell;
use std::marker::PhantomData;
use std::rc::Rc;

use self::bindings::exports::usbstack::storage::volume;
use crate::shortcuts::export::{Opened, leave_places, receive, take_permission_to_merge};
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
///
/// It takes the same endings as [`export_block!`](crate::export_block).
#[macro_export]
macro_rules! export_volume {
    ($driver:ty = $new:expr $(; $parcels:ident)?) => {
        $crate::singleton!(VolumeDriver: $driver = $new $(; $parcels)?);
        type VolumeExport = $crate::volume::export::Export<VolumeDriver>;
        $crate::volume::export::bindings::export_volume_side!(
            VolumeExport with_types_in $crate::volume::export::bindings
        );
    };
}

pub struct Export<S>(PhantomData<S>);

pub struct ExportedFileSystem<F, S>(Rc<RefCell<F>>, Rc<Opened>, PhantomData<S>);

impl<S: Singleton<Driver: Volume<FileSystem: FileSystem<Transfer = WasiTransfer>>>> volume::Guest for Export<S> {
    type FileSystem = ExportedFileSystem<<S::Driver as Volume>::FileSystem, S>;

    fn open(selector: Selector, options: OpenOptions) -> Result<volume::FileSystem> {
        let opened = Rc::new(RefCell::new(S::with(|driver| driver.open(selector, options))?));
        crate::names::export::note(opened.clone());
        Ok(volume::FileSystem::new(ExportedFileSystem(opened, Opened::note(0), PhantomData::<S>)))
    }

    fn format(selector: Selector, options: FormatOptions) -> Result<()> {
        S::with(|driver| driver.format(selector, &options))
    }
}

impl<F: FileSystem<Transfer = WasiTransfer> + 'static, S: Singleton> volume::GuestFileSystem
    for ExportedFileSystem<F, S>
{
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
        if take_permission_to_merge() {
            let merged = self.0.borrow_mut().read_merged(FileRange { file, offset, length }, form, &next)?;
            leave_places(&merged.places);
            return Ok(self.1.answer(form, merged.chunk));
        }
        Ok(self.1.answer(form, self.0.borrow_mut().read(file, offset, length, form, &next)?))
    }

    fn create(&self, folder: EntryId, name: String, kind: EntryKind, times: Times) -> Result<Entry> {
        self.0.borrow_mut().create(folder, &name, kind, times)
    }

    fn write(&self, file: EntryId, offset: u64, data: Payload) -> Result<()> {
        self.0.borrow_mut().write_parcel(file, offset, &receive::<S>(data)?)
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
