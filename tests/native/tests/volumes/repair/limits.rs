//! Volumes that are huge, or made to waste time.

use usbstack_native_tests::volumes::{Files, faults, repair};
use usbstack_storage::{EntryKind, FileSystem};

use super::{Driver, kinds};
use crate::image::{Image, MIB, exfat, fat};

/// Each of 30 levels has two names for the next, which stands for a thousand million folders.
fn copies_are_bounded(image: &Image<impl Driver>) {
    let pairs = image.change(|fs| {
        let level = |depth| {
            ["A", "B"].map(|name| fs.make(&format!("{}/{name}", "/A".repeat(depth)), EntryKind::Directory).unwrap())
        };
        Ok((0..30).map(level).collect::<Vec<_>>())
    });
    pairs.iter().for_each(|&[a, b]| image.set_first_cluster(b, image.first_cluster(a)));
    let free = image.reader().free_space().unwrap();
    let report = repair(&image.driver, false).unwrap();
    assert_eq!((faults(&report), report.writable), (vec!["stopped".into()], false));
    assert!(report.omitted > 0 && free - image.reader().free_space().unwrap() <= 64 * MIB);
}

#[test]
fn folders_that_share_their_subfolders_do_not_fill_the_volume() {
    copies_are_bounded(&exfat(1024 * MIB, &["-c", "32K"]));
    copies_are_bounded(&fat(1024 * MIB, &["-F32", "-s64"]));
}

#[test]
fn thousands_of_lost_chains_are_all_kept_and_the_list_is_cut() {
    let image = fat(8 * MIB, &["-F32", "-s1"]);
    (100..10_200).for_each(|cluster| image.link(cluster, 0x0FFF_FFFF));
    let report = repair(&image.driver, false).unwrap();
    assert!(report.writable && kinds(&report) == ["lost-chain"] && report.omitted > 9000);
    assert_eq!(image.reader().entries().0.len(), 10_100 + 2);
    image.fsck();
}

#[test]
fn a_volume_with_large_sectors_is_repaired_in_whole_blocks() {
    let image = Image::new(8 * MIB, 4096, &["mkfs.fat", "-F32", "-S4096", "-s1"], usbstack_fat::Fat, "fsck.fat");
    let [a, b] = image.chained(["/A", "/B"], 3).map(|id| image.clusters_of(id));
    image.link(b[0], a[1]);
    image.poke(0, &[0; 512]);
    assert_eq!(kinds(&image.repaired()), ["boot-sector", "cross-link", "lost-chain", "table-copies"]);
}
