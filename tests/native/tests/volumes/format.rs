//! Volumes that we make.

use usbstack_exfat::Exfat;
use usbstack_fat::Fat;
use usbstack_native_tests::volumes::{Files, Workload};
use usbstack_storage::{ErrorKind, FileSystem, FormatOptions, Result, Selector, Volume};
use usbstack_testkit::{Call, Run, noise, tool};

use crate::image::{Image, MIB, exfat, fat, refused};

fn format<V: Volume>(image: &Image<V>, format: &str, label: &str, cluster_size: Option<u32>) -> Result<()> {
    let options = FormatOptions {
        format: format.into(),
        label: label.into(),
        serial: 0xC0FFEE,
        cluster_size,
        max_transfer: None,
    };
    image.driver.format(Selector::default(), &options)
}

/// Formats over noise, and uses the result.
fn check<V: Volume>(image: &Image<V>, asked: &str, made: &str, cluster_size: Option<u32>) {
    image.poke(0, &noise(1, image.path().metadata().unwrap().len().min(4 * MIB) as usize));
    image.disk.take_calls();
    format(image, asked, "MY STICK", cluster_size).unwrap();
    assert!(image.disk.take_calls().ends_with(&[Call::SetFormat(made.to_lowercase()), Call::Flush]));
    image.fsck();
    let info = image.reader().info();
    assert_eq!((&*info.format, &*info.label, info.serial), (made, "MY STICK", 0xC0FFEE));
    assert!(cluster_size.is_none_or(|size| size == info.cluster_size));
    let mut workload = Workload::new(info.capacity, 9000);
    workload.run(&mut image.writer(), 60);
    assert!(image.reader().tree() == *workload.tree());
    image.fsck();
}

// X4
#[test]
fn exfat_of_any_size_and_sector_passes_fsck() {
    let cases = [(MIB, 512, None), (70 * MIB, 512, Some(512)), (70 * MIB, 4096, None), (40 << 30, 512, None)];
    for (size, block_size, cluster_size) in cases {
        let image = Image::new(size, block_size, &["true"], Exfat, "fsck.exfat");
        check(&image, "exfat", "exFAT", cluster_size);
        assert_eq!((1 << image.peek(108, 1)[0], image.peek(510, 2)), (block_size, vec![0x55, 0xAA]));
        assert!(tool("exfatlabel").arg(image.path()).succeeds().contains("MY STICK"));
    }
}

#[test]
fn fat_of_any_size_and_sector_passes_fsck() {
    let cases = [
        (MIB, 512, "fat", "FAT12"),
        (16 * MIB, 512, "fat", "FAT12"),
        (17 * MIB, 512, "fat", "FAT16"),
        (17 * MIB, 512, "vfat", "FAT16"),
        (100 * MIB, 4096, "fat", "FAT16"),
        (40 * MIB, 512, "fat32", "FAT32"),
        (600 * MIB, 4096, "fat", "FAT32"),
        (16 << 30, 512, "fat", "FAT32"),
    ];
    for (size, block_size, asked, made) in cases {
        check(&Image::new(size, block_size, &["true"], Fat, "fsck.fat"), asked, made, None);
    }
}

#[test]
fn a_refused_format_leaves_the_disk_alone() {
    let (exfat, fat) = (exfat(8 * MIB, &[]), fat(8 * MIB, &[]));
    let before = (exfat.bytes(), fat.bytes());
    refused(format(&exfat, "fat32", "", None), ErrorKind::Unrecognized);
    refused(format(&fat, "exfat", "", None), ErrorKind::Unrecognized);
    refused(format(&fat, "fat32", "", None), ErrorKind::InvalidArgument);
    for label in ["twelve chars", "a/b"] {
        refused(format(&exfat, "exfat", label, None), ErrorKind::InvalidName);
        refused(format(&fat, "fat", label, None), ErrorKind::InvalidName);
    }
    for cluster_size in [0, 256, 5000, 4 << 20, 64 << 20].map(Some) {
        refused(format(&exfat, "exfat", "", cluster_size), ErrorKind::InvalidArgument);
        refused(format(&fat, "fat", "", cluster_size), ErrorKind::InvalidArgument);
    }
    assert!(before == (exfat.bytes(), fat.bytes()));
}
