//! A sound volume, which is damaged, walked and restored again and again.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek, SeekFrom, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use usbstack_storage::Form;
use usbstack_testkit::{Call, TestDisk};

use super::walk::{Reached, walk, walk_in};
use super::{Format, seals};

const PIECE: usize = 32;
const EDGES: [u64; 9] = [0, 1, 0x7F, 0x80, 0xFFFF, 0x7FFF_FFFF, 0xFFFF_FFFF, i64::MAX as u64, u64::MAX];
/// Key material, which is too large and too random to be worth damaging.
const LARGEST_METADATA: u32 = 64 << 10;

/// New bytes, at a place in one of the pieces of metadata.
pub struct Edit {
    pub piece: usize,
    pub place: usize,
    pub bytes: Vec<u8>,
}

pub struct Specimen<M> {
    format: Format,
    disk: TestDisk<M>,
    key: Vec<u8>,
    /// Where the pieces start that the driver read, and that are more than filler.
    pieces: Vec<u64>,
    seals: BTreeMap<u64, (usize, seals::Mend)>,
}

impl<M: Read + Write + Seek> Specimen<M> {
    pub fn new(format: Format, disk: TestDisk<M>, key: &[u8]) -> Self {
        let mut specimen = Self { format, disk, key: key.into(), pieces: Vec::new(), seals: BTreeMap::new() };
        specimen.disk.take_calls();
        // File data is then read as bytes, and a cipher's with hints. The rest is what the driver parses.
        assert_ne!(walk_in(Form::Bytes, format, &specimen.disk, key), Reached::Refused, "{format:?}");
        let mut pieces = BTreeSet::new();
        for call in specimen.disk.take_calls() {
            let Call::Read { offset, length: length @ ..=LARGEST_METADATA, form, next } = call else { continue };
            if form == Form::Bytes || !next.is_empty() {
                continue;
            }
            let bytes = specimen.get(offset, length as usize);
            let varies = |(_, piece): &(u64, &[u8])| piece.iter().any(|byte| *byte != piece[0]);
            pieces.extend((offset..).step_by(PIECE).zip(bytes.chunks(PIECE)).filter(varies).map(|(at, _)| at));
            let seal =
                |skip: usize| Some((offset + skip as u64, seals::at(format, offset + skip as u64, &bytes[skip..])?));
            specimen.seals.extend((0..bytes.len()).step_by(4).filter_map(seal));
        }
        Self { pieces: pieces.into_iter().collect(), ..specimen }
    }

    fn get(&self, offset: u64, length: usize) -> Vec<u8> {
        let (mut medium, mut bytes) = (self.disk.medium(), Vec::new());
        medium.seek(SeekFrom::Start(offset)).unwrap();
        Read::take(&mut *medium, length as u64).read_to_end(&mut bytes).unwrap();
        bytes
    }

    /// Gives what was there.
    fn put(&self, offset: u64, bytes: &[u8]) -> (u64, Vec<u8>) {
        let old = self.get(offset, bytes.len());
        let mut medium = self.disk.medium();
        medium.seek(SeekFrom::Start(offset)).and_then(|_| medium.write_all(&bytes[..old.len()])).unwrap();
        (offset, old)
    }

    pub fn walk_edited(&self, edits: &[Edit], mend: bool) -> Reached {
        let mut undo = Vec::new();
        for Edit { piece, place, bytes } in edits {
            let offset = self.pieces[piece % self.pieces.len()] + (place % PIECE) as u64;
            undo.push(self.put(offset, bytes));
            // A descriptor can lie inside another.
            let around = self.seals.range(offset.saturating_sub(16 << 10)..=offset).rev();
            for (&start, &(length, fix)) in
                around.filter(|(start, (length, _))| mend && offset < *start + *length as u64)
            {
                let mut sealed = self.get(start, length);
                fix(&mut sealed);
                undo.push(self.put(start, &sealed));
            }
        }
        let reached = walk(self.format, &self.disk, &self.key);
        self.disk.take_calls();
        undo.iter().rev().for_each(|(offset, bytes)| drop(self.put(*offset, bytes)));
        reached
    }

    fn random_edit(&self, rng: &mut Rng) -> Edit {
        let (piece, place, width) = (rng.usize(..self.pieces.len()), rng.usize(..PIECE), 1 << rng.u8(..4));
        let aligned = place / width * width;
        let (place, mut bytes) = match rng.u8(..6) {
            0 => (place, vec![self.get(self.pieces[piece] + place as u64, 1)[0] ^ 1 << rng.u8(..8)]),
            1 => (place, vec![rng.u8(..)]),
            2 => (aligned, EDGES[rng.usize(..EDGES.len())].to_le_bytes()[..width].into()),
            // A number that is in use, for loops and cross-links.
            3 => (aligned, rng.u64(..300).to_le_bytes()[..width].into()),
            4 => (place, vec![rng.digit(10) as u8]),
            _ => (0, self.get(self.pieces[rng.usize(..self.pieces.len())], PIECE)),
        };
        if self.format == Format::Luks && rng.bool() {
            bytes.reverse();
        }
        Edit { piece, place, bytes }
    }

    /// Damages each specimen in turn, `count` times in all. Enough of the damage must be noticed, and enough survived.
    pub fn mutate(specimens: &[Self], count: u64) {
        let mut outcomes = BTreeMap::new();
        for seed in 0..count {
            let (specimen, mut rng) = (&specimens[seed as usize % specimens.len()], Rng::with_seed(seed));
            // A larger volume has more that is never looked at.
            let edits = rng.usize(1..5 + specimen.pieces.len().min(4000) / 100);
            let edits = Vec::from_iter((0..edits).map(|_| specimen.random_edit(&mut rng)));
            let reached = catch_unwind(AssertUnwindSafe(|| specimen.walk_edited(&edits, seed % 7 > 0)));
            *outcomes.entry(reached.unwrap_or_else(|_| panic!("{:?}, seed {seed}", specimen.format))).or_insert(0) += 1;
        }
        println!("{:?}: {outcomes:?}", specimens[0].format);
        let refused = outcomes.get(&Reached::Refused).copied().unwrap_or(0);
        assert!((count / 500..count - count / 20).contains(&refused), "{outcomes:?}");
    }
}
