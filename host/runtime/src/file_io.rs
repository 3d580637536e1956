//! WASI's `read` and `write` of a file, with less copying than `wasmtime-wasi`'s.
//!
//! The system refuses a write to a file that was not opened for it, and `open-at` has checked the grant.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource, WasmList};
use wasmtime_wasi::WasiView;
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use crate::State;

/// It must be the version that `wasmtime-wasi` defines.
const INTERFACE: &str = "wasi:filesystem/types@0.2.12";
const MAX_READ: u64 = 1 << 20;
/// No file reaches this offset.
const BEHIND: u64 = 1 << 63;

/// Answers two uses of WASI's `write` that otherwise fail. The guest gets what each method gives.
pub trait BehindWriter: Send {
    /// A write to a file, at an offset with the top bit set. `offset` is without that bit.
    fn write_to_file(&self, file: Arc<File>, bytes: &[u8], offset: u64) -> io::Result<u64>;
    /// A write to a folder that the guest may change.
    fn write_to_folder(&self, folder: Arc<File>, bytes: &[u8]) -> io::Result<u64>;
}

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut types = linker.instance(INTERFACE)?;
    types.func_wrap(
        "[method]descriptor.read",
        |mut store: StoreContextMut<'_, State>, (file, length, offset): (Resource<Descriptor>, u64, u64)| {
            Ok((read(store.data_mut().ctx().table.get(&file)?, length.min(MAX_READ), offset),))
        },
    )?;
    types.func_wrap(
        "[method]descriptor.write",
        |mut store: StoreContextMut<'_, State>, (file, bytes, offset): (Resource<Descriptor>, WasmList<u8>, u64)| {
            let target = store.data_mut().ctx().table.get(&file)?.clone();
            let written = match (target, &store.data().behind_writer) {
                (Descriptor::File(file), Some(writer)) if offset >= BEHIND => {
                    writer.write_to_file(file.file, bytes.as_le_slice(&store), offset - BEHIND)
                }
                (Descriptor::File(file), _) => {
                    write_at(&file.file, bytes.as_le_slice(&store), offset).map(|count| count as u64)
                }
                (Descriptor::Dir(folder), Some(writer)) if !folder.perms.write_not_permitted() => {
                    writer.write_to_folder(folder.dir, bytes.as_le_slice(&store))
                }
                _ => return Ok((Err(ErrorCode::BadDescriptor),)),
            };
            Ok((written.map_err(ErrorCode::from),))
        },
    )
}

/// The bytes, and whether the file ended. It takes more than 64 KiB at once, into memory that is not zeroed first.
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

fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::write_at(file, bytes, offset);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_write(file, bytes, offset);
}
