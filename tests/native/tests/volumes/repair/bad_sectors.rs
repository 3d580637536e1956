//! Repair on a device that fails.

use usbstack_exfat::Exfat;
use usbstack_fat::Fat;
use usbstack_native_tests::volumes::{Files, assert_kept, faults, readable, repair};
use usbstack_storage::{
    Block, Chunk, Disk, DiskId, DiskInfo, EntryKind, ErrorKind, Extent, Form, OpenOptions, Payload, Repair, Result,
    Selector, Volume,
};
use usbstack_testkit::{NeverHeld, noise};

use super::{Driver, kinds, small_exfat, small_fat32};
use crate::failing::Failing;
use crate::image::{Image, open};

/// A dirty volume with a folder that holds a file, and with a cross-link. Gives where the folder and the shared bytes lie.
fn damaged(image: &Image<impl Driver>) -> [u64; 2] {
    let [a, b] = image.chained(["/A", "/B"], 3).map(|id| image.clusters_of(id));
    let folder = image.change(|fs| {
        let folder = fs.make("/D", EntryKind::Directory)?;
        fs.put("/D/F", &noise(5, 900)).map(|_| folder)
    });
    image.link_in_all_copies(b[0], a[1]);
    image.set_dirty();
    [image.first_cluster(folder), a[1]].map(|cluster| image.geometry().unwrap().offset(cluster))
}

fn left_as_it_is<V: Volume + Repair>(image: &Image<impl Driver>, driver: fn(Failing) -> V, bad: &[u64], fault: &str) {
    let (driver, before) = (driver(Failing::with_bad_bytes(&image.disk, bad)), image.bytes());
    let report = repair(&driver, false).unwrap();
    assert_eq!((faults(&report), report.writable), (vec![fault.into()], false));
    assert!(image.bytes() == before && open(&driver, true).is_err());
}

#[test]
fn with_an_unreadable_folder_or_shared_cluster_nothing_is_freed_or_changed() {
    for (which, fault) in ["unreadable /D", "cross-link /B"].into_iter().enumerate() {
        let (exfat, fat) = (small_exfat(), small_fat32());
        left_as_it_is(&exfat, Exfat, &[damaged(&exfat)[which]], fault);
        left_as_it_is(&fat, Fat, &[damaged(&fat)[which]], fault);
    }
}

#[test]
fn with_an_unreadable_table_nothing_is_freed_or_changed() {
    let (exfat, fat) = (small_exfat(), small_fat32());
    _ = (damaged(&exfat), damaged(&fat));
    left_as_it_is(&exfat, Exfat, &[exfat.geometry().unwrap().offset(2)], "unreadable");
    let geometry = fat.geometry().unwrap();
    let (first, second) = (geometry.table + 512, (geometry.table + geometry.heap) / 2 + 512);
    left_as_it_is(&fat, Fat, &[first, second], "unreadable");
    left_as_it_is(&fat, Fat, &[first], "unreadable");
}

#[test]
fn a_bad_sector_that_holds_nothing_costs_nothing() {
    let image = crate::image::fat(8 << 20, &["-F32", "-s8"]);
    let [folder, _] = damaged(&image);
    let report = repair(&Fat(Failing::with_bad_bytes(&image.disk, &[folder + 1024])), false).unwrap();
    assert!(report.writable && faults(&report).is_empty());
    image.fsck();
}

/// A disk with a block that takes no write. As with a transport, the next call reports it.
#[derive(Clone)]
struct Worn {
    disk: crate::image::Disk,
    bad: u64,
    owes_failure: bool,
}

impl Worn {
    fn settle(&mut self) -> Result<()> {
        if std::mem::take(&mut self.owes_failure) { Err(ErrorKind::Device.because("write error")) } else { Ok(()) }
    }
}

impl Block for Worn {
    type Disk = Self;

    fn list_disks(&self, selector: Selector) -> Result<Vec<DiskInfo>> {
        self.disk.list_disks(selector)
    }

    fn open(&self, id: DiskId, options: OpenOptions) -> Result<Self> {
        Ok(Self { disk: self.disk.open(id, options)?, ..*self })
    }
}

impl Disk for Worn {
    type Transfer = NeverHeld;

    fn info(&self) -> DiskInfo {
        self.disk.info()
    }

    fn read(&mut self, offset: u64, length: u32, form: Form, next: &[Extent]) -> Result<Chunk<NeverHeld>> {
        self.settle().and_then(|()| self.disk.read(offset, length, form, next))
    }

    fn write(&mut self, offset: u64, data: &Payload) -> Result<()> {
        self.settle()?;
        self.owes_failure = (offset..offset + data.len() as u64).contains(&self.bad);
        if self.owes_failure { Ok(()) } else { self.disk.write(offset, data) }
    }

    fn flush(&mut self) -> Result<()> {
        self.settle()
    }

    fn set_format(&mut self, format: &str) -> Result<()> {
        self.disk.set_format(format)
    }
}

/// The first three free clusters are for the copy and for the folder of lost chains.
fn writes_around<I: Driver, V: Repair>(image: fn() -> Image<I>, driver: fn(Worn) -> V) {
    for index in 0..3 {
        let image = image();
        damaged(&image);
        let last_file = image.first_cluster(image.reader().resolve("/D/F").unwrap().id);
        let (bad, before) = (image.geometry().unwrap().offset(last_file + 2 + index), readable(&image.driver));
        let report = repair(&driver(Worn { disk: image.disk.clone(), bad, owes_failure: false }), false).unwrap();
        assert!(report.writable && kinds(&report).contains(&"bad-cluster"), "{:#?}", report.findings);
        assert_kept(&before, &readable(&image.driver), &[]);
        assert_eq!(image.repaired().findings, []);
    }
}

#[test]
fn a_free_cluster_that_takes_no_write_is_marked_bad_and_passed_over() {
    writes_around(small_exfat, Exfat);
    writes_around(small_fat32, Fat);
}

fn fail_each_call<V: Volume + Repair>(image: &Image<impl Driver>, driver: fn(Failing) -> V) {
    damaged(image);
    let (bytes, before) = (image.bytes(), readable(&image.driver));
    for kind in [ErrorKind::Device, ErrorKind::Interrupted, ErrorKind::Disconnected] {
        for call in 0.. {
            image.poke(0, &bytes);
            let disk = Failing::new(&image.disk, kind);
            disk.calls_left.set(call);
            match repair(&driver(disk.clone()), false) {
                Err(_) => assert!(image.bytes() == bytes, "an error means that nothing was written"),
                Ok(report) if report.writable => assert_eq!(repair(&image.driver, true).unwrap().findings, []),
                Ok(report) => assert!(!faults(&report).is_empty()),
            }
            let report = repair(&image.driver, false).unwrap();
            assert!(report.writable, "{kind:?} at call {call}: {:?}", report.findings);
            assert_kept(&before, &readable(&image.driver), &[]);
            if disk.calls_left.get() >= 0 {
                break;
            }
        }
    }
}

#[test]
fn a_failure_of_any_call_loses_nothing_and_is_not_passed_over() {
    fail_each_call(&small_exfat(), Exfat);
    fail_each_call(&small_fat32(), Fat);
}
