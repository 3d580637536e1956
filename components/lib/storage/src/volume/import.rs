#[allow(unsafe_code)]
mod bindings {
    bind!(
        "package usbstack:bindings; world volume-import { import usbstack:storage/volume@0.1.0; }",
        "usbstack:storage/volume@0.1.0"
    );
}

/// Defines a [`Volume`](crate::Volume) over the generated bindings of an imported `volume`.
/// A component that imports several names each one: `import_volume!(First = bindings::first)`.
#[macro_export]
macro_rules! import_volume {
    ($(#[$doc:meta])* $name:ident = $($module:ident)::+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        pub struct $name;

        const _: () = {
            use $($module)::+ as imported;
            use $crate::*;

            impl Volume for $name {
                type FileSystem = imported::FileSystem;

                fn open(&self, selector: Selector, options: OpenOptions) -> Result<Self::FileSystem> {
                    imported::open(selector, options)
                }

                fn format(&self, selector: Selector, options: &FormatOptions) -> Result<()> {
                    imported::format(selector, options)
                }
            }

            impl FileSystem for imported::FileSystem {
                type Transfer = WasiTransfer;

                fn info(&self) -> VolumeInfo {
                    Self::info(self)
                }

                fn free_space(&mut self) -> Result<u64> {
                    Self::free_space(self)
                }

                fn lookup(&mut self, folder: EntryId, name: &str) -> Result<Entry> {
                    Self::lookup(self, folder, name)
                }

                fn stat(&mut self, id: EntryId) -> Result<Entry> {
                    Self::stat(self, id)
                }

                fn list_folder(&mut self, folder: EntryId, cursor: u64) -> Result<Listing> {
                    Self::list_folder(self, folder, cursor)
                }

                fn read(
                    &mut self,
                    file: EntryId,
                    offset: u64,
                    length: u32,
                    form: Form,
                    next: &[FileRange],
                ) -> Result<Chunk<WasiTransfer>> {
                    Chunk::try_from_wire(Self::read(self, file, offset, length, form, next)?, length)
                }

                fn create(&mut self, folder: EntryId, name: &str, kind: EntryKind, times: Times) -> Result<Entry> {
                    Self::create(self, folder, name, kind, times)
                }

                fn write(&mut self, file: EntryId, offset: u64, data: &Payload) -> Result<()> {
                    Self::write(self, file, offset, data)
                }

                fn set_size(&mut self, file: EntryId, size: u64) -> Result<()> {
                    Self::set_size(self, file, size)
                }

                fn set_times(&mut self, id: EntryId, times: Times) -> Result<()> {
                    Self::set_times(self, id, times)
                }

                fn set_attributes(&mut self, id: EntryId, attributes: Attributes) -> Result<()> {
                    Self::set_attributes(self, id, attributes)
                }

                fn rename(&mut self, id: EntryId, folder: EntryId, name: &str, replace: bool) -> Result<Entry> {
                    Self::rename(self, id, folder, name, replace)
                }

                fn remove(&mut self, id: EntryId) -> Result<()> {
                    Self::remove(self, id)
                }

                fn flush(&mut self) -> Result<()> {
                    Self::flush(self)
                }
            }
        };
    };
}

import_volume!(
    /// The `volume` that a component imports.
    ImportedVolume = self::bindings::usbstack::storage::volume
);
