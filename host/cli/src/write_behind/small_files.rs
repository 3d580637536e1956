//! Makes whole files, from batches.

use std::fs::File;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::fs::{AtFlags, Mode, OFlags, Timespec, Timestamps, UTIME_OMIT, futimens, openat, renameat, unlinkat};
use usbstack_files::batch::{self, Item, PARTIAL_NAME};

/// Enough work to last while the application lists its next folders.
const QUEUED_BATCHES: usize = 16;

enum Job {
    Write(Arc<File>, Vec<u8>),
    /// It is dropped when its turn comes, which ends the wait of the other end.
    Mark(#[expect(dead_code)] SyncSender<()>),
}

#[derive(Default)]
pub struct Writer {
    /// Started by the first batch.
    thread: OnceLock<(SyncSender<Job>, JoinHandle<Option<()>>)>,
    items_done: Arc<AtomicU64>,
}

impl Writer {
    pub fn take(&self, folder: Arc<File>, batch: &[u8]) -> io::Result<u64> {
        let (jobs, _) = self.thread.get_or_init(|| {
            let ((sender, jobs), done) = (sync_channel(QUEUED_BATCHES), self.items_done.clone());
            (sender, thread::spawn(move || serve(&jobs, &done)))
        });
        if batch.is_empty() {
            let (mark, reached) = sync_channel(0);
            drop(jobs.send(Job::Mark(mark)));
            _ = reached.recv();
        } else if batch.len() > batch::MAX_BYTES || jobs.send(Job::Write(folder, batch.into())).is_err() {
            return Err(io::Error::other("the batch is not taken"));
        }
        Ok(self.items_done.load(SeqCst))
    }
}

impl Drop for Writer {
    /// What has been read is written, even after a trap.
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.thread.take() {
            drop(jobs);
            _ = thread.join();
        }
    }
}

/// `None` after a failure.
fn serve(jobs: &Receiver<Job>, items_done: &AtomicU64) -> Option<()> {
    for job in jobs {
        let Job::Write(folder, batch) = job else { continue };
        let mut rest = &batch[..];
        while !rest.is_empty() {
            write(&folder, &Item::take_from(&mut rest)?).ok()?;
            items_done.fetch_add(1, SeqCst);
        }
    }
    Some(())
}

fn write(folder: &File, Item { name, times, bytes }: &Item) -> io::Result<()> {
    let of = |time: Option<Duration>| time.map_or(Ok(Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT }), Timespec::try_from);
    let [accessed, modified] = times.map(|time| of(time).map_err(io::Error::other));
    let times = Timestamps { last_access: accessed?, last_modification: modified? };
    if name.is_empty() {
        return Ok(futimens(folder, &times)?);
    }
    if name.contains('/') {
        return Err(io::ErrorKind::InvalidFilename.into());
    }
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut file = File::from(openat(folder, PARTIAL_NAME, flags, Mode::from_raw_mode(0o666))?);
    let written = file.write_all(bytes).and_then(|()| Ok(futimens(&file, &times)?));
    drop(file);
    let named = written.and_then(|()| Ok(renameat(folder, PARTIAL_NAME, folder, *name)?));
    named.inspect_err(|_| _ = unlinkat(folder, PARTIAL_NAME, AtFlags::empty()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn name_that_leads_elsewhere_stops_the_writer_and_leaves_nothing() {
        for name in ["../outside", "/outside", "..", ".", "nul\0"] {
            let top = tempfile::tempdir().unwrap();
            let inside = top.path().join("inside");
            fs::create_dir(&inside).unwrap();
            let (folder, writer, mut batch) = (Arc::new(File::open(&inside).unwrap()), Writer::default(), Vec::new());
            for name in ["first", name, "last"] {
                Item { name, times: [None; 2], bytes: b"text" }.append_to(&mut batch);
            }
            writer.take(folder.clone(), &batch).unwrap();
            assert_eq!(writer.take(folder.clone(), &[]).unwrap(), 1, "{name}");
            assert!(writer.take(folder, &batch).is_err());
            let names = |path| Vec::from_iter(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().file_name()));
            assert_eq!([names(top.path()), names(&inside)], [["inside"], ["first"]]);
        }
    }
}
