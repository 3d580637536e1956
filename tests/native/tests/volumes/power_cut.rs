//! The power fails after every single block that a mixed workload writes.

use std::collections::BTreeMap;

use fastrand::Rng;
use usbstack_native_tests::volumes::{Files, Promise, Workload};
use usbstack_storage::{EntryKind, FileSystem, Volume};
use usbstack_testkit::{Call, tool};

use crate::image::{Image, MIB, exfat, fat};

pub const STEPS: usize = 700;
const MIN_CUTS: usize = 1000;
/// The repair tool is run at one cut in this many.
const REPAIR_EVERY: usize = 40;

fn check<V: Volume>(image: &Image<V>, promises: &[Promise], repaired: bool, cut: usize) {
    let mut fs = image.reader();
    let files = fs.entries().0.into_iter().filter(|(_, entry)| entry.kind == EntryKind::File);
    let files: Vec<_> = files.map(|(path, entry)| (path.to_uppercase(), fs.content(entry.id).unwrap())).collect();
    // fsck.exfat deletes the entry of a file that was leaving.
    for promise in promises.iter().filter(|promise| !(repaired && image.is_exfat()) || promise.path.is_some()) {
        // fsck.fat empties one of a moved file's two names, which can be the one that it was taking over.
        let anywhere = repaired && !image.is_exfat() && promise.contents.len() > 1;
        let path = promise.path.as_ref().filter(|_| !anywhere).map(|path| path.to_uppercase());
        let mut candidates = files.iter().filter(|(found, _)| path.as_ref().is_none_or(|path| path == found));
        let kept = candidates.any(|(_, found)| promise.contents.iter().any(|content| **content == **found));
        assert!(kept, "cut {cut} lost {:?}; repaired: {repaired}", promise.path);
    }
    if image.is_exfat() {
        image.check_owners();
    }
    if !repaired && !fs.info().dirty && cut.is_multiple_of(4) {
        image.fsck();
    }
}

/// A device with a write cache may keep any of the blocks that it took since the last flush.
fn check_reordered<V: Volume>(image: &Image<V>, unflushed: &BTreeMap<u64, Vec<u8>>, promises: &[Promise], cut: usize) {
    let mut rng = Rng::with_seed(cut as u64);
    let lost: Vec<_> =
        unflushed.iter().filter(|_| rng.bool()).map(|(&at, old)| (at, old, image.peek(at, 512))).collect();
    lost.iter().for_each(|(at, old, _)| image.poke(*at, old));
    check(image, promises, false, cut);
    lost.iter().for_each(|(at, _, new)| image.poke(*at, new));
}

fn check_repaired<V: Volume>(image: &Image<V>, promises: &[Promise], cut: usize) {
    let before = image.bytes();
    let repair = || tool(image.fsck).arg("-y").arg(image.path()).output().unwrap();
    // fsck.fat needs a second pass for a folder with two names.
    let reports = [repair(), repair()].map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
    assert!(image.open(true).is_ok(), "cut {cut}: {:?} after\n{}", image.open(true).err(), reports.concat());
    check(image, promises, true, cut);
    image.poke(0, &before);
}

/// Runs the workload on one image, and replays its writes on another. Gives the number of cuts.
fn cut_everywhere<V: Volume>(live: &Image<V>, seed: u64, replay: &Image<V>) -> usize {
    replay.poke(0, &live.bytes());
    let (mut fs, mut workload, mut rng) = (live.writer(), Workload::new(seed, 3000), Rng::with_seed(seed));
    let (mut cuts, mut unflushed) = (0, BTreeMap::new());
    live.disk.take_calls();
    for _ in 0..STEPS {
        let promises = if rng.u8(..8) == 0 {
            let during = workload.promises().to_vec();
            workload.flush(&mut fs);
            during
        } else {
            workload.step(&mut fs);
            workload.promises().to_vec()
        };
        for call in live.disk.take_calls() {
            match call {
                Call::Write { offset, data } => {
                    for (at, block) in (offset..).step_by(512).zip(data.chunks(512)) {
                        unflushed.entry(at).or_insert_with(|| replay.peek(at, 512));
                        replay.poke(at, block);
                        cuts += 1;
                        check(replay, &promises, false, cuts);
                        if cuts.is_multiple_of(REPAIR_EVERY) {
                            check_repaired(replay, &promises, cuts);
                        }
                    }
                }
                Call::Flush if unflushed.len() > 1 => {
                    check_reordered(replay, &std::mem::take(&mut unflushed), &promises, cuts)
                }
                Call::Flush => unflushed.clear(),
                _ => {}
            }
        }
    }
    cuts
}

pub fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("USBSTACK_POWER_CUT_SEEDS").map_or(1, |count| count.parse().unwrap())
}

fn survives<V: Volume>(image: impl Fn() -> Image<V>) {
    let cuts: usize = seeds().map(|seed| cut_everywhere(&image(), seed, &image())).sum();
    println!("{cuts} cuts");
    assert!(cuts >= MIN_CUTS, "only {cuts} cuts");
}

#[test]
fn no_cut_costs_exfat_a_flushed_file_or_gives_a_cluster_two_owners() {
    survives(|| exfat(3 * MIB, &["-c", "512", "-b", "4K"]));
}

#[test]
fn no_cut_costs_fat_a_flushed_file() {
    survives(|| fat(3 * MIB, &["-F16", "-s1", "-r1024"]));
}
