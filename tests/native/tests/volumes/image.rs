//! An image file with a volume on it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use tempfile::NamedTempFile;
use usbstack_exfat::Exfat;
use usbstack_fat::Fat;
use usbstack_storage::{ErrorKind, FileSystem, OpenOptions, Result, Selector, Volume};
use usbstack_testkit::{Run, TestDisk, mkfs, tool};

pub const MIB: u64 = 1 << 20;

pub type Disk = TestDisk<File>;

pub struct Image<V> {
    file: NamedTempFile,
    pub disk: Disk,
    pub driver: V,
    pub fsck: &'static str,
}

/// `options` are for mkfs.exfat.
pub fn exfat(size: u64, options: &[&str]) -> Image<Exfat<Disk>> {
    Image::new(size, 512, &[&["mkfs.exfat"], options].concat(), Exfat, "fsck.exfat")
}

/// `options` are for mkfs.fat.
pub fn fat(size: u64, options: &[&str]) -> Image<Fat<Disk>> {
    Image::new(size, 512, &[&["mkfs.fat"], options].concat(), Fat, "fsck.fat")
}

impl<V: Volume> Image<V> {
    pub fn new(size: u64, block_size: u32, formatter: &[&str], driver: fn(Disk) -> V, fsck: &'static str) -> Self {
        let file = NamedTempFile::new().unwrap();
        mkfs(file.path(), size, formatter);
        let disk = TestDisk::image(file.path(), block_size);
        Self { file, driver: driver(disk.clone()), disk, fsck }
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn open(&self, write: bool) -> Result<V::FileSystem> {
        open(&self.driver, write)
    }

    pub fn reader(&self) -> V::FileSystem {
        self.open(false).unwrap()
    }

    pub fn writer(&self) -> V::FileSystem {
        self.open(true).unwrap()
    }

    /// Makes changes and flushes them.
    pub fn change<T>(&self, change: impl FnOnce(&mut V::FileSystem) -> Result<T>) -> T {
        let mut fs = self.writer();
        let result = change(&mut fs).unwrap();
        fs.flush().unwrap();
        result
    }

    /// Panics if the checker finds anything.
    pub fn fsck(&self) {
        let report = tool(self.fsck).arg("-n").arg(self.path()).succeeds();
        assert!(report.lines().count() == 2 && !report.contains("corrupted"), "{report}");
    }

    pub fn bytes(&self) -> Vec<u8> {
        std::fs::read(self.path()).unwrap()
    }

    pub fn peek(&self, offset: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.file.as_file().read_exact_at(&mut bytes, offset).unwrap();
        bytes
    }

    pub fn poke(&self, offset: u64, bytes: &[u8]) {
        self.file.as_file().write_all_at(bytes, offset).unwrap();
    }
}

pub fn open<V: Volume>(driver: &V, write: bool) -> Result<V::FileSystem> {
    driver.open(Selector::default(), OpenOptions { write, max_transfer: None })
}

/// The message of an error that must be of this kind.
#[track_caller]
pub fn refused<T>(result: Result<T>, kind: ErrorKind) -> String {
    let error = result.err().expect("it was not refused");
    assert_eq!(error.kind, kind, "{error}");
    error.message
}
