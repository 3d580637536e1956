//! BitLocker's Elephant diffuser, from Ferguson's "AES-CBC + Elephant diffuser" (2006).

use crate::Aes;
use crate::cipher::{Block, xor};

/// A diffuser adds to each word the words at two distances from it, one of them rotated.
struct Diffuser {
    cycles: usize,
    distances: [isize; 2],
    rotations: [u32; 4],
}

const A: Diffuser = Diffuser { cycles: 5, distances: [-2, -5], rotations: [9, 0, 13, 0] };
const B: Diffuser = Diffuser { cycles: 3, distances: [2, 5], rotations: [0, 10, 0, 25] };

impl Diffuser {
    /// The number of words is a power of two.
    #[inline(always)]
    fn undo(&self, words: &mut [[u8; 4]]) {
        let last = words.len() - 1;
        for _ in 0..self.cycles {
            for first in (0..words.len()).step_by(4) {
                for (index, rotation) in (first..).zip(self.rotations) {
                    let word = |distance| u32::from_le_bytes(words[index.wrapping_add_signed(distance) & last]);
                    let mixed = word(self.distances[0]) ^ word(self.distances[1]).rotate_left(rotation);
                    words[index & last] = word(0).wrapping_add(mixed).to_le_bytes();
                }
            }
        }
    }
}

/// Finishes the sector at byte `offset`, once its CBC is undone.
pub fn undo(key: &Aes, offset: u64, sector: &mut [Block]) {
    let words = sector.as_flattened_mut().as_chunks_mut().0;
    B.undo(words);
    A.undo(words);
    let mut sector_key = [0, 1 << 127].map(|mark: u128| (u128::from(offset) | mark).to_le_bytes());
    key.encrypt(&mut sector_key);
    sector.iter_mut().zip(sector_key.iter().cycle()).for_each(|(block, key)| xor(block, key));
}
