//! Seeded damage to volumes that Windows and macOS made, which have structures that our samples lack.

use std::fs;

use usbstack_native_tests::formats::{Format, Specimen};
use usbstack_testkit::TestDisk;

use crate::images::unpack;

const QUICK_COUNT: u64 = 2000;

fn mutate(format: Format, folder: &str, wanted: &[&str], key: &str) {
    let scratch = tempfile::tempdir().unwrap();
    let images =
        unpack(folder, scratch.path()).into_iter().filter(|name| wanted.iter().any(|part| name.contains(part)));
    let specimens = Vec::from_iter(images.map(|name| {
        let path = scratch.path().join(name);
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
        Specimen::new(format, TestDisk::image(&path, 512), key.as_bytes())
    }));
    assert_eq!(specimens.len(), wanted.len());
    Specimen::mutate(
        &specimens,
        std::env::var("USBSTACK_MUTATIONS").map_or(QUICK_COUNT, |count| count.parse().unwrap()),
    );
}

#[test]
fn ntfs_of_windows_survives() {
    mutate(Format::Ntfs, "ntfs", &["ntfs-links", "ntfs-cloud", "jnode_test"], "");
}

#[test]
fn udf_with_metadata_partitions_survives() {
    mutate(Format::Udf, "udf", &["bdr-2.60", "macosx", "win7"], "");
}

#[test]
fn iso9660_of_several_extents_survives() {
    mutate(Format::Iso9660, "iso9660", &["multi_extent", "deep-directory"], "");
}

#[test]
fn bitlocker_of_windows_survives() {
    mutate(Format::BitLocker, "bitlocker", &["eow_partial", "128_diffuser"], "password12!@");
}
