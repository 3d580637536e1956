//! A disk that fails, or a user who interrupts, at each call in turn.

use std::cell::Cell;
use std::rc::Rc;

use usbstack_exfat::Exfat;
use usbstack_storage::{
    Block, Chunk, Disk, DiskId, DiskInfo, EntryKind, ErrorKind, Extent, FileSystem, Form, OpenOptions, Payload, Result,
    Selector, Volume,
};
use usbstack_testkit::{Call, NeverHeld, noise};
use usbstack_volume_tests::Files;

use crate::image::{self, MIB, exfat, refused};

/// Fails one call, and every read of one byte.
#[derive(Clone)]
struct Failing {
    disk: image::Disk,
    kind: ErrorKind,
    calls_left: Rc<Cell<i64>>,
    bad_byte: u64,
}

impl Failing {
    fn new(disk: &image::Disk, kind: ErrorKind) -> Self {
        Self { disk: disk.clone(), kind, calls_left: Rc::new((-1).into()), bad_byte: u64::MAX }
    }

    fn mount(&self, write: bool) -> impl FileSystem + use<> {
        Exfat(self.clone()).open(Selector::default(), OpenOptions { write, max_transfer: None }).unwrap()
    }

    fn count(&self) -> Result<()> {
        if self.calls_left.replace(self.calls_left.get() - 1) == 0 {
            Err(self.kind.because("on purpose"))
        } else {
            Ok(())
        }
    }
}

impl Block for Failing {
    type Disk = Self;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        self.disk.list_disks(selector)
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Self> {
        Ok(Self { disk: self.disk.open(id, options)?, ..self.clone() })
    }
}

impl Disk for Failing {
    type Transfer = NeverHeld;

    fn info(&self) -> DiskInfo {
        self.disk.info()
    }

    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<NeverHeld>> {
        if (offset..offset + u64::from(length)).contains(&self.bad_byte) {
            return Err(self.kind.because("bad sector"));
        }
        self.count().and_then(|()| self.disk.read(offset, length, form, next))
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        self.count().and_then(|()| self.disk.write(offset, data))
    }

    fn flush(&mut self) -> Result<()> {
        self.count().and_then(|()| self.disk.flush())
    }

    fn set_format(&mut self, format: &str) -> Result<()> {
        self.disk.set_format(format)
    }
}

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
        let mut fs = disk.mount(true);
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
fn after_a_failure_in_a_change_nothing_more_is_written() {
    at_each_call(ErrorKind::Device, |image, flush| {
        assert!(refused(flush(), ErrorKind::Device).contains("earlier failure"));
        assert!(!image.disk.take_calls().iter().any(|call| matches!(call, Call::Write { .. })));
        image.check_owners();
    });
}

#[test]
fn a_bad_sector_in_a_folder_costs_only_the_entries_from_there_on() {
    let image = exfat(8 * MIB, &["-c", "64K"]);
    let ids = image
        .change(|fs| (0..300).map(|index| fs.make(&format!("/{index}"), EntryKind::File)).collect::<Result<Vec<_>>>());
    let disk = Failing { bad_byte: ids[250], ..Failing::new(&image.disk, ErrorKind::Device) };
    let label = ids[0] - ids[0] % (64 << 10);
    assert_eq!(image.peek(label, 1), [0x83]);
    // With the label deleted, opening looks for one in all of the root.
    for entry_type in [0x83, 0x03] {
        image.poke(label, &[entry_type]);
        let (entries, skipped) = disk.mount(false).entries();
        assert!((200..250).contains(&entries.len()) && skipped == 1, "{}", entries.len());
    }
    refused(Exfat(disk).open(Selector::default(), OpenOptions { write: true, max_transfer: None }), ErrorKind::Device);
}
