//! A disk that fails, or a user who interrupts, at each call in turn.

use std::cell::Cell;

use usbstack_exfat::Exfat;
use usbstack_native_tests::volumes::Files;
use usbstack_storage::{EntryKind, ErrorKind, FileSystem, Result};
use usbstack_testkit::{Call, noise};

use crate::failing::Failing;
use crate::image::{self, MIB, exfat, open, refused};

fn work(fs: &mut impl FileSystem) -> Result<()> {
    let folder = fs.make("/folder", EntryKind::Directory)?;
    fs.put("/folder/new", &noise(2, 3000))?;
    let old = fs.resolve("/old")?.id;
    fs.rename(old, folder, "old", false)?;
    fs.flush()?;
    fs.resolve("/folder").map(drop)
}

/// Fails each call of `work` in turn, and hands over what is left.
fn at_each_call(kind: ErrorKind, check: impl Fn(&image::Image<Exfat<image::Disk>>, &mut dyn FnMut() -> Result<()>)) {
    let image = exfat(3 * MIB, &["-b", "4K"]);
    image.change(|fs| fs.put("/old", &noise(1, 5000)));
    let (before, disk) = (image.bytes(), Failing::new(&image.disk, kind));
    for call in 0.. {
        image.poke(0, &before);
        let mut fs = open(&Exfat(disk.clone()), true).unwrap();
        disk.calls_left.set(call);
        let result = work(&mut fs);
        if disk.calls_left.replace(-1) >= 0 {
            return assert!(result.is_ok() && call > 15);
        }
        refused(result, kind);
        image.disk.take_calls();
        check(&image, &mut || fs.flush());
        let mut fs = image.reader();
        assert!(["/old", "/folder/old"].iter().any(|path| fs.get(path) == Ok(noise(1, 5000))));
    }
}

#[test]
fn an_interruption_is_reported_once_and_a_flush_then_leaves_a_clean_volume() {
    at_each_call(ErrorKind::Interrupted, |image, flush| {
        flush().unwrap();
        assert!(!image.reader().info().dirty);
        image.fsck();
    });
}

#[test]
fn after_a_failure_that_may_have_lost_a_write_nothing_more_is_written() {
    let stopped = Cell::new(0);
    at_each_call(ErrorKind::NoMedium, |image, flush| {
        let Err(error) = flush() else { return image.fsck() };
        assert!(error.kind == ErrorKind::NoMedium && error.message.contains("earlier failure"), "{error}");
        assert!(!image.disk.take_calls().iter().any(|call| matches!(call, Call::Write { .. })));
        image.check_owners();
        stopped.update(|count| count + 1);
    });
    assert!(stopped.get() > 15);
}
