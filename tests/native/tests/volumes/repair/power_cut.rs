//! A repair after each of the cuts of `crate::power_cut`, and cuts of those repairs.

use std::collections::BTreeMap;

use fastrand::Rng;
use usbstack_native_tests::volumes::{Files, Promise, Workload};
use usbstack_testkit::Call;

use super::{Driver, kinds, small_exfat};
use crate::image::{Image, MIB, fat};
use crate::power_cut::{STEPS, seeds};

/// One cut in this many is repaired, unless `USBSTACK_REPAIR_EVERY` says otherwise.
const REPAIR_EVERY: usize = 12;
/// One repair in this many is itself cut everywhere.
const CUT_EVERY: usize = 10;

#[derive(Debug, Default)]
struct Tally {
    repairs: usize,
    cuts_of_repairs: usize,
    kinds: BTreeMap<String, usize>,
}

fn check(image: &Image<impl Driver>, promises: &[Promise], tally: &mut Tally) {
    let before = image.bytes();
    tally.repairs += 1;
    if tally.repairs.is_multiple_of(CUT_EVERY) {
        tally.cuts_of_repairs += image.cut_repair_everywhere();
    }
    let report = image.repaired();
    assert_eq!(report.notes, []);
    kinds(&report).into_iter().for_each(|kind| *tally.kinds.entry(kind.into()).or_default() += 1);
    let tree = image.reader().tree();
    for promise in promises {
        let is_at =
            |path: &String| promise.path.as_ref().is_none_or(|promised| promised.to_uppercase() == path.to_uppercase());
        let mut contents = tree.iter().filter(|(path, _)| is_at(path)).filter_map(|(_, content)| content.as_ref());
        let kept = contents.any(|found| promise.contents.iter().any(|content| **content == **found));
        assert!(kept, "{:?} is lost after {:#?}", promise.path, report.findings);
    }
    image.change(|fs| fs.put("/after the repair", &[1; 3000]));
    image.fsck();
    image.poke(0, &before);
}

fn repair_after_cuts<V: Driver>(live: &Image<V>, seed: u64, replay: &Image<V>, tally: &mut Tally) {
    let every = std::env::var("USBSTACK_REPAIR_EVERY").map_or(REPAIR_EVERY, |every| every.parse().unwrap());
    replay.poke(0, &live.bytes());
    let (mut fs, mut workload, mut rng) = (live.writer(), Workload::new(seed, 3000), Rng::with_seed(seed));
    let (mut cuts, mut unflushed, mut sample) = (0, BTreeMap::new(), Rng::with_seed(seed));
    live.disk.take_calls();
    for _ in 0..STEPS {
        let mut promises = workload.promises().to_vec();
        if rng.u8(..8) == 0 {
            workload.flush(&mut fs);
        } else {
            workload.step(&mut fs);
            promises = workload.promises().to_vec();
        }
        for call in live.disk.take_calls() {
            if let Call::Write { offset, data } = &call {
                for (at, block) in (*offset..).step_by(512).zip(data.chunks(512)) {
                    unflushed.entry(at).or_insert_with(|| replay.peek(at, 512));
                    replay.poke(at, block);
                    cuts += 1;
                    if sample.usize(..every) == 0 {
                        check(replay, &promises, tally);
                    }
                }
            } else if call == Call::Flush {
                let (unflushed, mut rng) = (std::mem::take(&mut unflushed), Rng::with_seed(cuts));
                if unflushed.len() > 1 && sample.usize(..every) == 0 {
                    let whole = replay.bytes();
                    unflushed.iter().filter(|_| rng.bool()).for_each(|(&at, old)| replay.poke(at, old));
                    check(replay, &promises, tally);
                    replay.poke(0, &whole);
                }
            }
        }
    }
}

fn sweep<V: Driver>(image: impl Fn() -> Image<V>, expected: &[&str]) {
    let mut tally = Tally::default();
    seeds().for_each(|seed| repair_after_cuts(&image(), seed, &image(), &mut tally));
    println!("{tally:?}");
    assert!(tally.cuts_of_repairs > 0 && expected.iter().all(|&kind| tally.kinds.contains_key(kind)), "{tally:?}");
}

#[test]
fn after_any_cut_exfat_is_repaired_with_every_file() {
    sweep(small_exfat, &["dirty", "half-done-move", "lost-chain"]);
}

#[test]
fn after_any_cut_fat_is_repaired_with_every_file() {
    sweep(|| fat(3 * MIB, &["-F16", "-s1", "-r1024"]), &["dirty", "table-copies", "lost-chain"]);
}
