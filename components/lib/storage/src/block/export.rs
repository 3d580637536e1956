use std::cell::RefCell;
use std::marker::PhantomData;
use std::rc::Rc;

use self::bindings::exports::usbstack::storage::block;
use crate::shortcuts::export::{Opened, receive};
use crate::{
    Block, Disk, DiskId, DiskInfo, Extent, Form, OpenOptions, Payload, Result, Selector, Singleton, WasiTransfer, types,
};

#[allow(unsafe_code)]
pub mod bindings {
    bind!(
        "package usbstack:bindings; world block-export { export usbstack:storage/block@0.1.0; }",
        "usbstack:storage/block@0.1.0",
        pub_export_macro: true,
        export_macro_name: "export_block_side",
    );
}

/// Exports a [`Block`](crate::Block) as the component's `block`: `export_block!(Type = value)`.
///
/// An ending adds [shortcuts](crate::shortcuts). `; keeps_parcels` suits a driver that looks at what is written.
/// `; passes_parcels` suits one that only hands it to [`write_parcel`](crate::Disk::write_parcel) of a
/// [`ShortcutBlock`](crate::ShortcutBlock)'s disk.
#[macro_export]
macro_rules! export_block {
    ($driver:ty = $new:expr $(; $parcels:ident)?) => {
        $crate::singleton!(BlockDriver: $driver = $new $(; $parcels)?);
        type BlockExport = $crate::block::export::Export<BlockDriver>;
        $crate::block::export::bindings::export_block_side!(
            BlockExport with_types_in $crate::block::export::bindings
        );
    };
}

pub struct Export<S>(PhantomData<S>);

pub struct ExportedDisk<D, S>(RefCell<D>, Rc<Opened>, PhantomData<S>);

impl<S: Singleton<Driver: Block<Disk: Disk<Transfer = WasiTransfer>>>> block::Guest for Export<S> {
    type Disk = ExportedDisk<<S::Driver as Block>::Disk, S>;

    fn list_disks(selector: Selector) -> Result<Vec<DiskInfo>> {
        S::with(|driver| driver.list_disks(selector))
    }

    fn open(id: DiskId, options: OpenOptions) -> Result<block::Disk> {
        let disk = S::with(|driver| driver.open(id, options))?;
        let opened = Opened::note(disk.command_cost());
        Ok(block::Disk::new(ExportedDisk(RefCell::new(disk), opened, PhantomData::<S>)))
    }
}

impl<D: Disk<Transfer = WasiTransfer> + 'static, S: Singleton> block::GuestDisk for ExportedDisk<D, S> {
    fn info(&self) -> DiskInfo {
        self.0.borrow().info()
    }

    fn read(&self, offset: u64, length: u32, form: Form, next: Vec<Extent>) -> Result<types::Chunk> {
        Ok(self.1.answer(form, self.0.borrow_mut().read(offset, length, form, &next)?))
    }

    fn write(&self, offset: u64, data: Payload) -> Result<()> {
        self.0.borrow_mut().write_parcel(offset, &receive::<S>(data)?)
    }

    fn flush(&self) -> Result<()> {
        self.0.borrow_mut().flush()
    }

    fn set_format(&self, format: String) -> Result<()> {
        self.0.borrow_mut().set_format(&format)
    }
}
