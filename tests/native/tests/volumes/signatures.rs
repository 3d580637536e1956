//! Naming other formats, and leaving none behind, with blkid and wipefs as the other implementation.

use std::path::Path;

use usbstack_exfat::Exfat;
use usbstack_fat::Fat;
use usbstack_storage::{ErrorKind, FormatOptions, Selector, Volume};
use usbstack_testkit::{Run, TestDisk, noise, tool};

use crate::image::{Disk, Image, MIB, open, refused};

const SIZE: u64 = 16 * MIB;

fn made_by(formatter: &[&str]) -> Image<Exfat<Disk>> {
    Image::new(SIZE, 512, formatter, Exfat, "fsck.exfat")
}

fn with(parts: &[(u64, &[u8])]) -> Image<Exfat<Disk>> {
    let image = made_by(&["true"]);
    parts.iter().for_each(|(offset, bytes)| image.poke(*offset, bytes));
    image
}

/// What both drivers say of it.
fn description(path: &Path) -> String {
    let disk = TestDisk::new(std::fs::File::open(path).unwrap(), 512);
    let message = refused(open(&Exfat(disk.clone()), false), ErrorKind::Unrecognized);
    assert_eq!(message, refused(open(&Fat(disk), false), ErrorKind::Unrecognized));
    message
}

/// Checks our name against blkid's, and gives that.
fn check_against_blkid(path: &Path) -> String {
    let output = tool("blkid").args(["-p", "-o", "value", "-s", "TYPE"]).arg(path).output().unwrap();
    let theirs = String::from_utf8(output.stdout).unwrap().trim().to_lowercase();
    let word = match &*theirs {
        "linux_raid_member" => "mdraid",
        "lvm2_member" => "lvm",
        "squashfs3" => "squashfs",
        word => word,
    };
    let ours = description(path).to_lowercase();
    assert!(ours.contains("which this driver cannot read") && ours.contains(word), "{path:?}: {ours}");
    theirs
}

/// A RAID superblock of version 0.90.
const RAID: &[u8] = b"\xfc\x4e\x2b\xa9\0\0\0\0\x5a\0\0\0";

#[test]
fn other_formats_get_the_names_that_blkid_gives_them() {
    let ufs = |at: u64, magic| with(&[(at + 1372, magic)]);
    let cases = [
        (made_by(&["mkswap", "-q", "-p", "65536"]), "swap"),
        (made_by(&["mkfs.minix", "-1"]), "minix"),
        (made_by(&["mkfs.minix", "-3"]), "minix"),
        (made_by(&["mkfs.ext4", "-q"]), "ext4"),
        (with(&[(SIZE - (64 << 10), RAID)]), "linux_raid_member"),
        (ufs(8 << 10, b"\x54\x19\x01\0"), "ufs"),
        (ufs(64 << 10, b"\x19\x54\x01\x19"), "ufs"),
    ];
    for (image, name) in cases {
        assert_eq!(check_against_blkid(image.path()), name);
    }
}

#[test]
fn formats_that_start_blank_or_wrap_a_disk_are_named() {
    let cases: [(u64, &[u8], &str); 8] = [
        (0, b"QFI\xfb\0\0\0\x03", "qcow2"),
        (512, b"LABELONE\x01\0\0\0\0\0\0\0\0\0\0\0\x20\0\0\0LVM2 001", "LVM"),
        (4096, &RAID[..4], "mdraid"),
        (SIZE - 8192, &RAID[..4], "mdraid"),
        (8192, b"\x49\xe8\x95\xf9\xc5\xe9\x53\xfa", "HPFS"),
        (16 << 10, b"\x01\x01\0\0\0\0\0\0\0\0\0\x01\0\0\0\x24\0\0\0\x20\0\0\0\x07version", "ZFS"),
        (128 << 10, b"\x0c\xb1\xba\0\0\0\0\0", "ZFS"),
        (1024, b"\xe2\xe1\xf5\xe0", "EROFS"),
    ];
    for (offset, bytes, name) in cases {
        assert!(description(with(&[(offset, bytes)]).path()).contains(name), "{name}");
    }
}

#[test]
#[ignore = "needs the folder of other people's images in USBSTACK_IMAGES"]
fn other_peoples_images_get_the_names_that_blkid_gives_them() {
    let folder = Path::new(&std::env::var_os("USBSTACK_IMAGES").unwrap()).join("other");
    let unpacked = tempfile::NamedTempFile::new().unwrap();
    let checked = folder.read_dir().unwrap().map(|packed| {
        tool("xz").arg("-dc").arg(packed.unwrap().path()).stdout(std::fs::File::create(&unpacked).unwrap()).succeeds();
        check_against_blkid(unpacked.path())
    });
    assert!(checked.count() > 0);
}

#[test]
fn a_format_is_advised_only_if_every_place_for_a_signature_is_blank() {
    assert!(description(with(&[]).path()).contains("it needs formatting"));
    for offset in [5000, 300_000, MIB, 4 * MIB, SIZE - MIB, SIZE - 1] {
        let message = description(with(&[(offset, b"x")]).path());
        assert!(message.contains("may still be there") && !message.contains("format"), "{message}");
    }
}

#[test]
fn no_old_signature_survives_a_format() {
    for (format, expected) in [("exfat", "exfat"), ("fat", "vfat")] {
        let image = made_by(&["sgdisk", "-n", "1:0:0"]);
        image.poke(SIZE - (64 << 10), RAID);
        let marker = noise(1, 512);
        let places = [MIB, 4 * MIB, SIZE - MIB];
        places.iter().for_each(|&offset| image.poke(offset, &marker));
        let options = FormatOptions {
            format: format.into(),
            label: "".into(),
            serial: 1,
            cluster_size: None,
            max_transfer: None,
        };
        let driver = usbstack_volume_select::Select(Exfat(image.disk.clone()), Fat(image.disk.clone()));
        driver.format(Selector::default(), &options).unwrap();
        // Any boot sector ends as a DOS table does.
        let found = tool("wipefs").args(["-i", "-O", "TYPE"]).arg(image.path()).succeeds();
        assert!(found.contains(expected) && found.lines().all(|name| [expected, "dos"].contains(&name)), "{found}");
        assert!(places.iter().chain(&[SIZE - 512]).all(|&offset| image.peek(offset, 512) == [0; 512]));
    }
}
