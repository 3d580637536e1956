//! WASI's `read` of a file, in larger steps than `wasmtime-wasi`'s 64 KiB and into memory that is not zeroed first.

use std::io::{Read, Seek, SeekFrom};

use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::WasiView;
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use crate::State;

/// It must be the version that `wasmtime-wasi` defines.
const INTERFACE: &str = "wasi:filesystem/types@0.2.12";
const MAX_READ: u64 = 1 << 20;

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    linker.instance(INTERFACE)?.func_wrap(
        "[method]descriptor.read",
        |mut store: StoreContextMut<'_, State>, (file, length, offset): (Resource<Descriptor>, u64, u64)| {
            Ok((read(store.data_mut().ctx().table.get(&file)?, length.min(MAX_READ), offset),))
        },
    )
}

/// The bytes, and whether the file ended.
fn read(descriptor: &Descriptor, length: u64, offset: u64) -> Result<(Vec<u8>, bool), ErrorCode> {
    let Descriptor::File(file) = descriptor else { return Err(ErrorCode::BadDescriptor) };
    let (mut file, mut bytes) = (&*file.file, Vec::with_capacity(length as usize));
    file.seek(SeekFrom::Start(offset))?;
    match file.take(length).read_to_end(&mut bytes) {
        Ok(count) => Ok((bytes, (count as u64) < length)),
        // The next read meets the fault again.
        Err(_) if !bytes.is_empty() => Ok((bytes, false)),
        Err(error) => Err(error.into()),
    }
}
