//! Damaged conversations make neither side panic or hang.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use usbstack_native_tests::usbip::fuzz;

const ROUNDS: u64 = 150;

/// Damage goes where the bytes mean something: most of a conversation is padding.
fn mutate(seed: u64, mut input: Vec<u8>) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let meaningful: Vec<_> = (0..input.len() - 4).filter(|&at| input[at..at + 4] != [0; 4]).collect();
    for _ in 0..random.usize(1..4) {
        let at = *random.choice(&meaningful).unwrap();
        match random.u8(..3) {
            0 => input[at] ^= 1 << random.u8(..8),
            1 => input[at] = random.u8(..),
            _ => input[at..at + 4]
                .copy_from_slice(&random.choice([0, 1, 1024, 1 << 24, 1 << 31, u32::MAX]).unwrap().to_be_bytes()),
        }
    }
    if random.u8(..8) == 0 {
        input.truncate(random.usize(..input.len()));
    }
    input
}

fn survives(harness: fn(&[u8]), valid: &[u8]) {
    // The code under test runs on threads of its own, whose panics would not fail the test.
    static PANICS: AtomicUsize = AtomicUsize::new(0);
    std::panic::set_hook(Box::new(|panic| {
        PANICS.fetch_add(1, Ordering::SeqCst);
        eprintln!("{panic}");
    }));
    for seed in 0..ROUNDS {
        harness(&mutate(seed, valid.into()));
        assert_eq!(PANICS.load(Ordering::SeqCst), 0, "seed {seed}");
    }
}

#[test]
fn the_server_survives_damaged_commands() {
    survives(fuzz::server, &fuzz::server_seed());
}

#[test]
fn the_client_survives_damaged_replies() {
    assert_eq!(fuzz::completed_transfers(&fuzz::client_seed(), Duration::from_secs(30)), 4, "the seed is valid");
    survives(fuzz::client, &fuzz::client_seed());
}
