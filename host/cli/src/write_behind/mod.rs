//! Writes the local files of `cp` on a second thread. See [`host::WRITE_BEHIND`].
//!
//! It does only what the application could do through WASI, to a file or in a folder that the application holds.

mod large_file;
mod small_files;

use usbstack_files::host;

use crate::runner::Io;

pub fn offer(io: &mut Io) {
    let (small, large) = (small_files::Writer::default(), large_file::Writer::default());
    io.wasi.env(host::WRITE_BEHIND, "1");
    io.behind_writer = Some(Box::new(move |target, bytes, offset| match offset {
        None => small.take(target, bytes),
        Some(offset) => large.take(target, bytes, offset),
    }));
}
