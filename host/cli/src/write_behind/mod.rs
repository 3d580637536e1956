//! Writes the local files of `cp` on a second thread. See [`host::WRITE_BEHIND`].
//!
//! It does only what the application could do through WASI, to a file or in a folder that the application holds.

mod large_file;
mod small_files;

use std::fs::File;
use std::io;
use std::sync::Arc;

use usbstack_files::host;
use usbstack_runtime::BehindWriter;

use crate::runner::Io;

#[derive(Default)]
struct Writers {
    large: large_file::Writer,
    small: small_files::Writer,
}

impl BehindWriter for Writers {
    fn write_to_file(&self, file: Arc<File>, bytes: &[u8], offset: u64) -> io::Result<u64> {
        self.large.take(file, bytes, offset)
    }

    fn write_to_folder(&self, folder: Arc<File>, batch: &[u8]) -> io::Result<u64> {
        self.small.take(folder, batch)
    }
}

pub fn offer(io: &mut Io) {
    io.wasi.env(host::WRITE_BEHIND, "1");
    io.behind_writer = Some(Box::<Writers>::default());
}
