//! Disk images are too large to be inputs, so an input picks an image and lists edits to its metadata.

use std::fs;
use std::sync::LazyLock;

use usbstack_exfat::Exfat;
use usbstack_fat::Fat;
use usbstack_native_tests::volumes::{Files, reseal, walk};
use usbstack_storage::{EntryKind, FileSystem, OpenOptions, Payload, Selector, Volume};
use usbstack_testkit::{TestDisk, mkfs};

const PIECE: usize = 32;

struct Image {
    bytes: Vec<u8>,
    /// Where the pieces start that are more than filler.
    pieces: Vec<usize>,
}

impl Image {
    fn made_by(size: u64, formatter: &[&str], fill: impl FnOnce(Vec<u8>) -> Vec<u8>) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        mkfs(file.path(), size, formatter);
        let bytes = fill(fs::read(file.path()).unwrap());
        let varies = |at: &usize| bytes[*at..][..PIECE].iter().any(|byte| *byte != bytes[*at]);
        Self { pieces: (0..bytes.len()).step_by(PIECE).filter(varies).collect(), bytes }
    }
}

/// The first byte picks an image. Each four after it are a piece, a place in it and a value.
fn edited(images: &[Image], input: &[u8]) -> Vec<u8> {
    let (choice, edits) = input.split_first().unwrap_or((&0, &[]));
    let image = &images[usize::from(*choice) % images.len()];
    let mut bytes = image.bytes.clone();
    for &[low, high, place, value] in edits.as_chunks().0 {
        let piece = image.pieces[usize::from(u16::from_le_bytes([low, high])) % image.pieces.len()];
        bytes[piece + usize::from(place) % PIECE] = value;
    }
    bytes
}

pub fn partitions(input: &[u8]) {
    static IMAGES: LazyLock<[Image; 2]> = LazyLock::new(|| {
        let logical = "label: dos\nlabel-id: 1\n8,8,7\n16,100,5\n24,8,7\n48,8,c\n";
        [logical, "label: gpt\nfirst-lba: 34\n40,8,U\n48,16,L\n"].map(|table| {
            let script = format!("printf '{table}' | sfdisk -q \"$0\"");
            Image::made_by(64 << 10, &["sh", "-c", &script], |bytes| bytes)
        })
    });
    crate::partition_harness::check(&edited(&*IMAGES, input));
}

pub fn volumes(input: &[u8]) {
    static IMAGES: LazyLock<[Image; 3]> = LazyLock::new(|| {
        [
            Image::made_by(3 << 20, &["mkfs.exfat", "-c", "512", "-b", "4K"], |bytes| fill(bytes, Exfat)),
            Image::made_by(256 << 10, &["mkfs.fat", "-F12", "-s1"], |bytes| fill(bytes, Fat)),
            Image::made_by(512 << 10, &["mkfs.fat", "-F32", "-s1"], |bytes| fill(bytes, Fat)),
        ]
    });
    let mut bytes = edited(&*IMAGES, input);
    reseal(&mut bytes);
    walk(bytes);
}

type Memory = TestDisk<std::io::Cursor<Vec<u8>>>;

/// Adds a folder, a long name and two fragmented files.
fn fill<V: Volume>(bytes: Vec<u8>, driver: fn(Memory) -> V) -> Vec<u8> {
    let disk = TestDisk::memory(bytes, 512);
    let mut fs =
        driver(disk.clone()).open(Selector::default(), OpenOptions { write: true, max_transfer: None }).unwrap();
    fs.make("/folder", EntryKind::Directory).unwrap();
    let files = ["/a", "/folder/a name that takes several entries"].map(|path| fs.make(path, EntryKind::File).unwrap());
    for turn in 0..6 {
        fs.write(files[turn % 2], turn as u64 / 2 * 1024, &Payload::copy_of(&[7; 1024])).unwrap();
    }
    fs.flush().unwrap();
    disk.medium().get_ref().clone()
}
