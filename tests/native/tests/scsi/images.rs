//! An image file as a stick's medium.

use std::fs::{self, File};
use std::io::ErrorKind::{ResourceBusy, UnexpectedEof};
use std::os::unix::fs::FileExt;
use std::sync::mpsc;

use tempfile::NamedTempFile;
use usbstack_emulator::storage::{Medium, Stick};
use usbstack_native_tests::scsi::{Rig, open};
use usbstack_scsi_bot::ScsiBot;
use usbstack_storage::{Disk, ErrorKind};
use usbstack_testkit::{Run, bash, mkfs, noise};

const SIZE: u64 = 8 << 20;
const SECTOR_SIZES: [u32; 4] = [512, 1024, 2048, 4096];

fn blank() -> NamedTempFile {
    let image = NamedTempFile::new().unwrap();
    image.as_file().set_len(SIZE).unwrap();
    image
}

fn stated(image: &NamedTempFile) -> Option<u32> {
    Medium::image(image.path()).unwrap().stated_sector_size()
}

/// `keys` are the answers to fdisk's questions.
fn partitioned(sector_size: u32, keys: &str) -> NamedTempFile {
    let image = blank();
    bash(&format!("echo '{keys},w' | tr , '\\n' | fdisk -b {sector_size} {}", image.path().display())).succeeds();
    image
}

fn put_fat(image: &NamedTempFile, offset: u64, sector_size: u32) {
    let volume = NamedTempFile::new().unwrap();
    mkfs(volume.path(), 2 << 20, &["mkfs.fat", "-S", &sector_size.to_string()]);
    image.as_file().write_all_at(&fs::read(volume.path()).unwrap(), offset).unwrap();
}

#[test]
fn a_gpt_states_the_sector_size_even_if_only_its_backup_is_left() {
    for size in SECTOR_SIZES {
        let image = partitioned(size, "g");
        assert_eq!(stated(&image), Some(size));
        image.as_file().write_all_at(&[0; 512], size.into()).unwrap();
        assert_eq!(stated(&image), Some(size));
    }
}

#[test]
fn a_boot_sector_states_it_on_the_whole_disk_or_in_any_partition() {
    for size in SECTOR_SIZES {
        let sectors = (1 << 20) / size;
        let primary = format!("o,n,p,2,{sectors},");
        let logical = format!("o,n,e,1,{sectors},,n,l,{},", 2 * sectors);
        for (image, offset) in
            [(blank(), 0), (partitioned(size, &primary), 1 << 20), (partitioned(size, &logical), 2 << 20)]
        {
            assert_eq!(stated(&image), None);
            put_fat(&image, offset, size);
            assert_eq!(stated(&image), Some(size), "at {offset}");
        }
    }
}

#[test]
fn exfat_states_it_as_a_shift() {
    const BYTES_PER_SECTOR_SHIFT: u64 = 108;
    let image = blank();
    mkfs(image.path(), SIZE, &["mkfs.exfat"]);
    for (shift, size) in [(9, Some(512)), (12, Some(4096)), (13, None), (255, None)] {
        image.as_file().write_all_at(&[shift], BYTES_PER_SECTOR_SHIFT).unwrap();
        assert_eq!(stated(&image), size);
    }
}

#[test]
fn a_volume_of_large_sectors_does_not_move_the_partitions_of_a_disk_of_small_ones() {
    for table in ["o,n,p,1,2048,", "g,n,1,2048,"] {
        let image = partitioned(512, table);
        put_fat(&image, 1 << 20, 4096);
        assert_eq!(stated(&image), Some(512));
    }
}

#[test]
fn noise_and_a_stump_state_nothing() {
    for (seed, length) in (0..).zip([0, 100, 511, 512, 4096, 1 << 16]) {
        assert_eq!(Medium::memory(noise(seed, length)).stated_sector_size(), None);
    }
    let image = blank();
    put_fat(&image, 0, 4096);
    image.as_file().set_len(2048).unwrap();
    assert_eq!(stated(&image), None);
}

#[test]
fn readers_share_an_image_and_a_writer_has_it_alone() {
    let image = blank();
    let read = || Medium::image(image.path()).and_then(Medium::shared);
    let write = || Medium::writable_image(image.path()).and_then(Medium::exclusive);
    let _readers = [read().unwrap(), read().unwrap()];
    assert_eq!(write().err().unwrap().kind(), ResourceBusy);

    // Another image, since a tool that another test is starting can hold the first one's locks for a moment.
    let image = blank();
    let _writer = Medium::writable_image(image.path()).and_then(Medium::exclusive).unwrap();
    let refusal = Medium::image(image.path()).and_then(Medium::shared).err().unwrap();
    assert_eq!((refusal.kind(), &*refusal.to_string()), (ResourceBusy, "another program has it open for writing"));
}

#[test]
fn an_image_that_shrinks_is_not_taken_for_a_bad_sector() {
    let (image, (sender, errors)) = (blank(), mpsc::channel());
    let medium = Medium::image(image.path()).unwrap().on_error(move |error| sender.send(error.kind()).unwrap());
    let mut disk = open(&ScsiBot::new(Rig::new(Stick::new(medium)).host), None).unwrap();
    File::create(image.path()).unwrap();
    assert_eq!(disk.read_exact(0, &mut [0; 512]).unwrap_err().kind, ErrorKind::NotReady);
    assert_eq!(errors.try_iter().collect::<Vec<_>>(), [UnexpectedEof]);
}
