use std::cell::RefCell;
use std::marker::PhantomData;

use self::bindings::exports::usbstack::storage::block;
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
#[macro_export]
macro_rules! export_block {
    ($driver:ty = $new:expr) => {
        $crate::singleton!(BlockDriver: $driver = $new);
        type BlockExport = $crate::block::export::Export<BlockDriver>;
        $crate::block::export::bindings::export_block_side!(
            BlockExport with_types_in $crate::block::export::bindings
        );
    };
}

pub struct Export<S>(PhantomData<S>);

pub struct ExportedDisk<D>(RefCell<D>);

impl<S: Singleton<Driver: Block<Disk: Disk<Transfer = WasiTransfer>>>> block::Guest for Export<S> {
    type Disk = ExportedDisk<<S::Driver as Block>::Disk>;

    fn list_disks(selector: Selector) -> Result<Vec<DiskInfo>> {
        S::with(|driver| driver.list_disks(selector))
    }

    fn open(id: DiskId, options: OpenOptions) -> Result<block::Disk> {
        let disk = S::with(|driver| driver.open(id, options))?;
        Ok(block::Disk::new(ExportedDisk(RefCell::new(disk))))
    }
}

impl<D: Disk<Transfer = WasiTransfer> + 'static> block::GuestDisk for ExportedDisk<D> {
    fn info(&self) -> DiskInfo {
        self.0.borrow().info()
    }

    fn read(&self, offset: u64, length: u32, form: Form, next: Vec<Extent>) -> Result<types::Chunk> {
        Ok(self.0.borrow_mut().read(offset, length, form, &next)?.into_wire(form))
    }

    fn write(&self, offset: u64, data: Payload) -> Result<()> {
        self.0.borrow_mut().write(offset, data.checked()?)
    }

    fn flush(&self) -> Result<()> {
        self.0.borrow_mut().flush()
    }

    fn set_format(&self, format: String) -> Result<()> {
        self.0.borrow_mut().set_format(&format)
    }
}
