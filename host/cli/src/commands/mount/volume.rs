//! The volume that a stack exports, as a [`FileSystem`].

use std::sync::Arc;

use usbstack_runtime::{Sandbox, State};
use usbstack_storage::names::{Details, Features};
use usbstack_storage::{
    Attributes, Chunk, Entry, EntryId, EntryKind, ErrorKind, FileRange, FileSystem, Form, Listing, OpenOptions,
    Payload, Result, Selector, Times, VolumeInfo, WasiTransfer,
};
use wasmtime::Store;
use wasmtime::component::ResourceAny;

use crate::bindings::mount::Stack;
use crate::bindings::{names, wire};
use crate::{Status, trap};

pub struct StackVolume {
    sandbox: Sandbox,
    stack: Stack,
    handle: ResourceAny,
    info: VolumeInfo,
    /// `None` if the stack does not say, or has nothing to say.
    names: Option<(Arc<names::Stack>, Features)>,
    /// The exit code, once a call has ended without returning. Nothing can be called after that.
    trapped: Option<Status>,
}

/// Calls a method of the stack's `file-system`.
macro_rules! call {
    ($volume:ident.$method:ident($($argument:expr),*)) => {{
        let handle = $volume.handle;
        $volume.enter(async |stack, store| {
            stack.usbstack_mount_files().file_system().$method(store, handle, $($argument),*).await
        })
    }};
}

impl StackVolume {
    /// The outer error is a trap.
    pub fn open(
        mut sandbox: Sandbox,
        (stack, names): (Stack, Option<names::Stack>),
        selector: Selector,
        options: OpenOptions,
    ) -> anyhow::Result<Result<Self>> {
        let files = stack.usbstack_mount_files();
        let handle = match sandbox.call(async |store| files.call_open(store, selector.into(), options.into()).await)? {
            Ok(handle) => handle,
            Err(error) => return Ok(Err(error.into())),
        };
        let info: VolumeInfo = sandbox.call(async |store| files.file_system().call_info(store, handle).await)?.into();
        let with_features = |names: names::Stack| {
            let call = async |store: &mut _| {
                names.usbstack_extensions_names().call_features_of(store, info.disk.id.into()).await
            };
            sandbox.call(call).map(|features| (Arc::new(names), Features::from(features)))
        };
        let names = names.map(with_features).transpose()?.filter(|(_, features)| !features.is_empty());
        Ok(Ok(Self { sandbox, stack, handle, info, names, trapped: None }))
    }

    /// Lets the transport finish the commands that it has begun. Gives the exit code of any trap.
    pub fn close(mut self) -> (Sandbox, Option<Status>) {
        let handle = self.handle;
        _ = self.enter(async |_, store| handle.resource_drop_async(store).await.map(Ok));
        (self.sandbox, self.trapped)
    }

    fn enter<T>(
        &mut self,
        call: impl AsyncFnOnce(&Stack, &mut Store<State>) -> wasmtime::Result<std::result::Result<T, wire::Error>>,
    ) -> Result<T> {
        if self.trapped.is_none() {
            match self.sandbox.call(async |store| call(&self.stack, store).await) {
                Ok(result) => return Ok(result?),
                Err(trap) => self.trapped = Some(trap::report(&trap)),
            }
        }
        Err(ErrorKind::Disconnected.because("the stack has ended"))
    }
}

impl FileSystem for StackVolume {
    /// Only named: every chunk is bytes.
    type Transfer = WasiTransfer;

    fn info(&self) -> VolumeInfo {
        self.info.clone()
    }

    fn free_space(&mut self) -> Result<u64> {
        call!(self.call_free_space())
    }

    fn lookup(&mut self, folder: EntryId, name: &str) -> Result<Entry> {
        call!(self.call_lookup(folder, name)).map(Entry::from)
    }

    fn name_features(&self) -> Features {
        self.names.as_ref().map_or(Features::empty(), |(_, features)| *features)
    }

    fn details(&mut self, ids: &[EntryId]) -> Result<Vec<Details>> {
        let (Some((names, _)), disk) = (self.names.clone(), self.info.disk.id.into()) else {
            return Ok(vec![Details::default(); ids.len()]);
        };
        let details =
            self.enter(async |_, store| names.usbstack_extensions_names().call_details_of(store, disk, ids).await);
        Ok(details?.into_iter().map(Details::from).collect())
    }

    fn lookup_bytes(&mut self, folder: EntryId, name: &[u8]) -> Result<Entry> {
        let (Some((names, _)), disk) = (self.names.clone(), self.info.disk.id.into()) else {
            return self.lookup(folder, &String::from_utf8_lossy(name));
        };
        let names = names.usbstack_extensions_names();
        self.enter(async |_, store| names.call_lookup_bytes(store, disk, folder, name).await).map(Entry::from)
    }

    fn stat(&mut self, id: EntryId) -> Result<Entry> {
        call!(self.call_stat(id)).map(Entry::from)
    }

    fn list_folder(&mut self, folder: EntryId, cursor: u64) -> Result<Listing> {
        call!(self.call_list_folder(folder, cursor)).map(Listing::from)
    }

    fn read(
        &mut self,
        file: EntryId,
        offset: u64,
        length: u32,
        _: Form,
        next: &[FileRange],
    ) -> Result<Chunk<WasiTransfer>> {
        let next: Vec<_> = next.iter().map(|&range| range.into()).collect();
        call!(self.call_read(file, offset, length, &next)).map(Chunk::Bytes)
    }

    fn create(&mut self, folder: EntryId, name: &str, kind: EntryKind, times: Times) -> Result<Entry> {
        call!(self.call_create(folder, name, kind.into(), times.into())).map(Entry::from)
    }

    fn write(&mut self, file: EntryId, offset: u64, data: &Payload) -> Result<()> {
        call!(self.call_write(file, offset, &data.bytes(0..data.len())))
    }

    fn set_size(&mut self, file: EntryId, size: u64) -> Result<()> {
        call!(self.call_set_size(file, size))
    }

    fn set_times(&mut self, id: EntryId, times: Times) -> Result<()> {
        call!(self.call_set_times(id, times.into()))
    }

    fn set_attributes(&mut self, id: EntryId, attributes: Attributes) -> Result<()> {
        call!(self.call_set_attributes(id, attributes.into()))
    }

    fn rename(&mut self, id: EntryId, folder: EntryId, name: &str, replace: bool) -> Result<Entry> {
        call!(self.call_rename(id, folder, name, replace)).map(Entry::from)
    }

    fn remove(&mut self, id: EntryId) -> Result<()> {
        call!(self.call_remove(id))
    }

    fn flush(&mut self) -> Result<()> {
        call!(self.call_flush())
    }
}
