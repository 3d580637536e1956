//! Seeded damage to metadata gives errors, never a panic, a hang or harm from writing.

use std::collections::BTreeMap;

use fastrand::Rng;
use usbstack_native_tests::volumes::{Files, Reached, reseal, walk};
use usbstack_storage::{EntryKind, FileSystem, Payload, Volume};

use crate::image::{Image, MIB, exfat, fat};

const QUICK_COUNT: u64 = 2000;
const EDGES: [u32; 10] = [0, 1, 2, 0x7F, 0x85, 0xFFF, 0xFFFF, 0x0FFF_FFF7, 0x7FFF_FFFF, u32::MAX];

/// An image, and the offsets of the 32-byte pieces that hold its metadata.
pub fn sample<V: Volume>(image: &Image<V>) -> (Vec<u8>, Vec<usize>) {
    image.change(|fs| {
        for folder in ["/photos", "/photos/2024", "/Empty folder"] {
            fs.make(folder, EntryKind::Directory)?;
        }
        let [a, b] = ["/a", "/photos/b.jpg"].map(|path| fs.make(path, EntryKind::File).unwrap());
        for index in 0..8 {
            [a, b].iter().try_for_each(|&file| fs.write(file, index * 1024, &Payload::copy_of(&[7; 1024])))?;
            fs.put(&format!("/photos/2024/{}", "é".repeat(1 + 11 * index as usize)), &vec![7; 512 * index as usize])?;
        }
        Ok(())
    });
    let bytes = image.bytes();
    // File data is all sevens. The up-case table is so large that it would draw most of the damage.
    let up_case =
        bytes.windows(8).position(|start| start == [0, 0, 1, 0, 2, 0, 3, 0]).map_or(0..0, |at| at + 64..at + 5836);
    let varies =
        |&at: &usize| !up_case.contains(&at) && bytes[at..at + 32].chunks(4).any(|word| word != &bytes[at..at + 4]);
    let pieces = (0..bytes.len()).step_by(32).filter(varies).collect();
    (bytes, pieces)
}

pub fn mutate(rng: &mut Rng, bytes: &mut Vec<u8>, pieces: &[usize]) {
    for _ in 0..rng.u8(1..5) {
        let [piece, other] = [(); 2].map(|()| pieces[rng.usize(..pieces.len())]);
        let (byte, word) = (piece + rng.usize(..32), piece + 2 * rng.usize(..15));
        match rng.u8(..6) {
            0 => bytes[byte] ^= 1 << rng.u8(..8),
            1 => bytes[byte] = rng.u8(..),
            2 => bytes[word..word + 4].copy_from_slice(&EDGES[rng.usize(..EDGES.len())].to_le_bytes()),
            // A cluster that is in use, for loops and cross-links.
            3 => bytes[word..word + 2].copy_from_slice(&rng.u16(2..120).to_le_bytes()),
            4 => bytes.copy_within(other..other + 32, piece),
            _ => bytes[piece] = [0, 0x05, 0x41, 0x81, 0x82, 0x85, 0xC0, 0xC1, 0xE1, 0xE5][rng.usize(..10)],
        }
    }
    if rng.u8(..4) > 0 {
        reseal(bytes);
    }
    if rng.u8(..50) == 0 {
        bytes.truncate(pieces[rng.usize(..pieces.len())]);
    }
}

#[test]
fn mutated_metadata_never_panics_or_leads_a_write_astray() {
    let count = std::env::var("USBSTACK_MUTATIONS").map_or(QUICK_COUNT, |count| count.parse().unwrap());
    let exfat = sample(&exfat(3 * MIB, &["-c", "512", "-b", "4K"]));
    let fats = [(MIB / 4, "-F12"), (3 * MIB, "-F16"), (MIB / 2, "-F32")]
        .map(|(size, width)| sample(&fat(size, &[width, "-s1"])));
    let mut outcomes = BTreeMap::new();
    for seed in 0..count {
        let (bytes, pieces) = fats.get(seed as usize % 6).unwrap_or(&exfat);
        let mut bytes = bytes.clone();
        mutate(&mut Rng::with_seed(seed), &mut bytes, pieces);
        let reached = std::panic::catch_unwind(|| walk(bytes)).unwrap_or_else(|_| panic!("seed {seed}"));
        *outcomes.entry(reached).or_insert(0) += 1;
    }
    println!("{outcomes:?}");
    assert!([Reached::Refused, Reached::Read, Reached::Written].iter().all(|reached| outcomes[reached] > count / 200));
}
