//! Each target on seeded changes to its seed. The parsers' own suites mutate far more.

use usbstack_fuzz::TARGETS;

#[test]
fn no_target_panics_on_its_seed_or_on_changes_to_it() {
    for target in TARGETS {
        for seed in 0..100 {
            let (mut random, mut input) = (fastrand::Rng::with_seed(seed), (target.seed)());
            for _ in 0..seed % 5 {
                let at = random.usize(..input.len());
                input[at] = random.u8(..);
            }
            let outcome = std::panic::catch_unwind(|| (target.run)(&input));
            assert!(outcome.is_ok(), "{} with seed {seed}", target.name);
        }
    }
}
