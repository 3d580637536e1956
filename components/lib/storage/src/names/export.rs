use std::cell::RefCell;
use std::rc::{Rc, Weak};

use self::bindings::exports::usbstack::extensions::names;
use super::{Details, Features};
use crate::{DiskId, Entry, EntryId, ErrorKind, FileSystem, Result, WasiTransfer};

#[allow(unsafe_code)]
pub mod bindings {
    bind_names!(
        "package usbstack:bindings; world names-export { export usbstack:extensions/names@0.1.0; }",
        { "usbstack:extensions/names@0.1.0/features": crate::names::Features },
        pub_export_macro: true,
        export_macro_name: "export_names_side",
    );
}

/// Exports `names` for the volumes that the component's [`export_volume!`](crate::export_volume) opens.
#[macro_export]
macro_rules! export_names {
    () => {
        type NamesExport = $crate::names::export::Export;
        $crate::names::export::bindings::export_names_side!(NamesExport with_types_in $crate::names::export::bindings);
    };
}

type Open = RefCell<dyn FileSystem<Transfer = WasiTransfer>>;

thread_local! {
    static OPEN: RefCell<Vec<Weak<Open>>> = const { RefCell::new(Vec::new()) };
}

/// Lets `names` find a volume for as long as it is open.
pub fn note(volume: Rc<Open>) {
    OPEN.with_borrow_mut(|open| {
        open.retain(|earlier| earlier.strong_count() > 0);
        open.push(Rc::downgrade(&volume));
    });
}

fn find(disk: DiskId) -> Result<Rc<Open>> {
    let is_it = |volume: &Rc<Open>| volume.borrow().info().disk.id == disk;
    let found = OPEN.with_borrow(|open| open.iter().rev().filter_map(Weak::upgrade).find(is_it));
    found.ok_or_else(|| ErrorKind::InvalidArgument.because("no volume is open on that disk"))
}

pub struct Export;

impl names::Guest for Export {
    fn features_of(volume: DiskId) -> Features {
        find(volume).map_or(Features::empty(), |volume| volume.borrow().name_features())
    }

    fn details_of(volume: DiskId, ids: Vec<EntryId>) -> Result<Vec<Details>> {
        find(volume)?.borrow_mut().details(&ids)
    }

    fn lookup_bytes(volume: DiskId, folder: EntryId, name: Vec<u8>) -> Result<Entry> {
        find(volume)?.borrow_mut().lookup_bytes(folder, &name)
    }
}
