//! The top of a mounted stack. It takes the data that is handed off, so that the host sees only bytes.

#![no_main]

use std::cell::RefCell;
use std::rc::Rc;

use bindings::exports::usbstack::mount::files;
use usbstack_allocator as _;
use usbstack_storage::{
    Attributes, Entry, EntryId, EntryKind, FileRange, FileSystem, Form, Listing, OpenOptions, Result, Selector,
    ShortcutVolume, Times, Volume, VolumeInfo,
};

#[allow(unsafe_code)]
mod bindings {
    wit_bindgen::generate!({
        path: ["../../../wit/usb", "../../../wit/storage", "../../../wit/mount"],
        inline: "package usbstack:bindings; world files-export { export usbstack:mount/files@0.1.0; }",
        with: {
            "wasi:usb/errors@0.2.1": usbstack_usb::bindings::wasi::usb::errors,
            "wasi:usb/transfers@0.2.1": usbstack_usb::bindings::wasi::usb::transfers,
            "usbstack:storage/types@0.1.0": usbstack_storage::types,
            "usbstack:mount/files@0.1.0": generate,
        },
    });

    use super::Adapter;
    export!(Adapter with_types_in self);
}

usbstack_storage::export_names!();

struct Adapter(Rc<RefCell<<ShortcutVolume as Volume>::FileSystem>>);

impl files::Guest for Adapter {
    type FileSystem = Self;

    fn open(selector: Selector, options: OpenOptions) -> Result<files::FileSystem> {
        let volume = Rc::new(RefCell::new(ShortcutVolume.open(selector, options)?));
        usbstack_storage::names::export::note(volume.clone());
        Ok(files::FileSystem::new(Self(volume)))
    }
}

impl files::GuestFileSystem for Adapter {
    fn read(&self, file: EntryId, offset: u64, length: u32, next: Vec<FileRange>) -> Result<Vec<u8>> {
        Ok(self.0.borrow_mut().read_data(file, offset, length, Form::Held, &next)?.into())
    }

    fn write(&self, file: EntryId, offset: u64, data: Vec<u8>) -> Result<()> {
        self.0.borrow_mut().write_bytes(file, offset, &data)
    }

    fn info(&self) -> VolumeInfo {
        self.0.borrow_mut().info()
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

    fn create(&self, folder: EntryId, name: String, kind: EntryKind, times: Times) -> Result<Entry> {
        self.0.borrow_mut().create(folder, &name, kind, times)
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
