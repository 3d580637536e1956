//! Random operations agree with a model, and the checkers find nothing afterwards.

use usbstack_native_tests::volumes::{Files, Workload};
use usbstack_storage::{FileSystem, Volume};

use crate::image::{Image, MIB, exfat, fat};

fn agrees_with_the_model<V: Volume>(image: &Image<V>, seed: u64) {
    let empty = image.reader().free_space().unwrap();
    let mut workload = Workload::new(seed, 40_000);
    for _ in 0..3 {
        let mut fs = image.writer();
        workload.run(&mut fs, 250);
        assert!(fs.tree() == *workload.tree() && image.reader().tree() == *workload.tree(), "seed {seed}");
        assert_eq!(fs.free_space(), image.reader().free_space());
        image.fsck();
    }
    // No checker of exFAT reports leaks, so count: only the root's growth may stay allocated.
    let mut fs = image.writer();
    for path in workload.tree().keys().rev() {
        let id = fs.resolve(path).unwrap().id;
        fs.remove(id).unwrap();
    }
    fs.flush().unwrap();
    image.fsck();
    let root_growth = image.root_growth();
    assert_eq!(image.reader().free_space().unwrap() + root_growth, empty, "seed {seed}");
}

#[test]
fn exfat_agrees_with_the_model() {
    for (seed, cluster) in (0..9).zip(["512", "4K", "32K"].iter().cycle()) {
        agrees_with_the_model(&exfat(32 * MIB, &["-c", cluster]), seed);
    }
}

#[test]
fn fat_agrees_with_the_model() {
    let kinds = [(7, ["-F12", "-s4", "-r1024"]), (24, ["-F16", "-s1", "-r1024"]), (40, ["-F32", "-s1", "-f2"])];
    for (seed, (size, options)) in (100..109).zip(kinds.iter().cycle()) {
        agrees_with_the_model(&fat(size * MIB, options), seed);
    }
}
